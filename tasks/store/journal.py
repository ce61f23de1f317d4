"""Append-only records: numbered files in one folder, of which the newest counts. A number has only one winner."""

from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import TypeVar

from pydantic import BaseModel

from saliency_ops.tasks.store.layout import Store

M = TypeVar("M", bound=BaseModel)


def newest_paths(paths: Iterable[str]) -> dict[str, str]:
    """By folder."""
    numbered = (path for path in sorted(paths) if path.endswith(".json") and PurePosixPath(path).stem.isdecimal())
    return {path.rpartition("/")[0]: path for path in numbered}


def newest(store: Store, folder: str, kind: type[M]) -> M | None:
    path = newest_paths(store.list(folder)).get(folder)
    return store.read_record(path, kind) if path else None


def append(store: Store, folder: str, kind: type[M], build: Callable[[M | None], M | None]) -> bool:
    """Publish what `build` makes of the newest record, unless that is nothing or the same. Returns whether it did."""
    while True:
        path = newest_paths(store.list(folder)).get(folder)
        earlier = store.read_record(path, kind) if path else None
        if (record := build(earlier)) is None or record == earlier:
            return False
        number = int(PurePosixPath(path).stem) + 1 if path else 1
        # Losing the race for a number means building again, on the winner's record.
        if store.publish_record(f"{folder}/{number:06}.json", record):
            return True
