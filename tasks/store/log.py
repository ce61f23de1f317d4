"""Each window of a series has a log, whose newest entry names its current run."""

from datetime import datetime

from pydantic import BaseModel

from saliency_ops.tasks.store import journal, paths
from saliency_ops.tasks.store.store import Store


class Entry(BaseModel):
    run_id: str
    read_at: datetime  # when its audit began to read the corpus


def current_entry(store: Store, log: str) -> Entry | None:
    return journal.newest(store, log, Entry)


def current_entries(store: Store, skip_damaged: bool = False) -> dict[str, Entry]:
    """By log, in the order of their windows."""
    entries = store.read_records(journal.newest_paths(store.list(paths.LOG)).values(), Entry, skip_damaged)
    return {paths.folder_of(path): entry for path, entry in entries.items()}


def make_current(store: Store, log: str, entry: Entry) -> bool:
    """Unless it is already, or the window's current run has read the corpus later. Returns whether it did."""

    def build(earlier: Entry | None) -> Entry | None:
        return None if earlier and (earlier.run_id == entry.run_id or earlier.read_at > entry.read_at) else entry

    return journal.append(store, log, Entry, build)
