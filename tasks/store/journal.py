"""Append-only records: numbered files in one folder, of which the newest counts. A number has only one winner."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from pydantic import BaseModel

from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.store import Store

M = TypeVar("M", bound=BaseModel)


def numbered(folder: str, number: int) -> str:
    return paths.record(folder, f"{number:06}")


def newest_paths(listing: Iterable[str]) -> dict[str, str]:
    """By folder."""
    records = (path for path in sorted(listing) if path.endswith(".json") and paths.name_of(path).isdecimal())
    return {paths.folder_of(path): path for path in records}


def newest(store: Store, folder: str, kind: type[M]) -> M | None:
    path = newest_paths(store.list(folder)).get(folder)
    return store.read_record(path, kind) if path else None


def append(store: Store, folder: str, kind: type[M], build: Callable[[M | None], M | None]) -> bool:
    """Publish what `build` makes of the newest record, unless that is nothing or the same. Returns whether it did."""
    while True:
        path = newest_paths(listing := store.list(folder)).get(folder)
        last = newest_paths([*listing, *store.outdated]).get(folder)  # a damaged one keeps its number
        earlier = store.read_record(path, kind) if path else None
        if (record := build(earlier)) is None or record == earlier:
            return False
        # Losing the race for a number means building again, on the winner's record.
        if store.publish_record(numbered(folder, int(paths.name_of(last)) + 1 if last else 1), record):
            return True
