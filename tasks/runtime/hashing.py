import hashlib
import json


def short_hash(*facts: object) -> str:
    """A name for whatever the facts determine. They must be JSON."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]
