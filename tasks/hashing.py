import hashlib
import json
from pathlib import Path


def short_hash(*facts: object) -> str:
    """A name for whatever the facts determine. They must be JSON."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
