"""A store's files: where they lie, how they are written and read, and the views over them."""

from saliency_ops.tasks.store import journal, paths
from saliency_ops.tasks.store.attempts import Attempt, read_attempts, recorded
from saliency_ops.tasks.store.create import create_store
from saliency_ops.tasks.store.log import Entry, current_entries, current_entry, make_current
from saliency_ops.tasks.store.manifest import Manifest, StoredFile, amend_manifest, newest_manifest, newest_manifests
from saliency_ops.tasks.store.parts import Part, Row
from saliency_ops.tasks.store.query import Views, connect, open_files, open_run
from saliency_ops.tasks.store.schemas import TABLES
from saliency_ops.tasks.store.store import REPAIR, Damaged, Store

__all__ = [
    "REPAIR", "TABLES", "Attempt", "Damaged", "Entry", "Manifest", "Part", "Row", "Store", "StoredFile", "Views",
    "amend_manifest", "connect", "create_store", "current_entries", "current_entry", "journal", "make_current",
    "newest_manifest", "newest_manifests", "open_files", "open_run", "paths", "read_attempts", "recorded",
]  # fmt: skip
