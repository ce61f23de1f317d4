"""What a redacted run stores in place of an id that is itself private, such as an address."""

import hmac
import os

from saliency_ops.tasks.store.store import Store

KEY_VARIABLE = "SALIENCY_REDACT_KEY"


class Pseudonyms:
    """An id's is the same in all of a store's runs, so that `forget` and `label` find its rows by the real id.

    The store's own id is only a salt. Whoever has the store can test guesses, unless the user keeps a key apart.
    """

    def __init__(self, store: Store) -> None:
        salt = store.marker().get("id") if store.exists() else ""
        self._key = f"{salt}:{os.environ.get(KEY_VARIABLE, '')}".encode(errors="replace")

    def __call__(self, doc_id: str) -> str:
        return f"id-{hmac.digest(self._key, doc_id.strip().encode(errors='replace'), 'sha256').hex()[:16]}"
