"""What a redacted run stores in place of an id that is itself private, such as an address."""

import hmac
import os

from pydantic import BaseModel

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.store import Damaged, Store

KEY_VARIABLE = "SALIENCY_REDACT_KEY"


class _Key(BaseModel):
    """Enough to know the key again."""

    is_set: bool
    sample: str


class Pseudonyms:
    """An id's is the same in all of a store's runs, so that `forget` and `label` find its rows by the real id.

    The store's own id is only a salt. Whoever has the store can test guesses, unless the user keeps a key apart.
    """

    def __init__(self, store: Store) -> None:
        salt = store.marker().get("id") if store.exists() else ""
        self._key = f"{salt}:{os.environ.get(KEY_VARIABLE, '')}".encode(errors="replace")

    def __call__(self, doc_id: str) -> str:
        return f"id-{hmac.digest(self._key, doc_id.strip().encode(errors='replace'), 'sha256').hex()[:16]}"


def settle_key(store: Store) -> None:
    """Before a pseudonym is stored. The store's first one fixes its key."""
    store.publish_record(paths.PSEUDONYMS, _own_key(store))
    check_key(store)


def check_key(store: Store) -> None:
    """Under another key no id would be found, and forgotten rows would come back."""
    try:
        stored = store.read_record(paths.PSEUDONYMS, _Key)
    except FileNotFoundError:
        return
    except Damaged:
        raise InputError(
            f"{store.url(paths.PSEUDONYMS)} is damaged. Delete it, once you are sure that {KEY_VARIABLE} is as it was."
        ) from None
    if stored == (own := _own_key(store)):
        return
    if not stored.is_set:
        raise InputError(f"The store's ids were made private without {KEY_VARIABLE}. Unset it, or start a new store.")
    now = "has another value" if own.is_set else "is not set"
    raise InputError(f"The store's ids were made private with {KEY_VARIABLE}, which {now} now. Set it as it was.")


def _own_key(store: Store) -> _Key:
    return _Key(is_set=bool(os.environ.get(KEY_VARIABLE)), sample=Pseudonyms(store)(""))
