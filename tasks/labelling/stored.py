"""A run's late labels in the store: one table holds them all, and each change writes it under the next number."""

import time
from collections.abc import Callable, Mapping

import pyarrow as pa

from saliency_ops.tasks.store import TABLES, Manifest, Row, Store, StoredFile, amend_manifest, paths

_TABLE = "labels"


def newest_labels(store: Store, run_id: str) -> str | None:
    return max(store.list(paths.RunPaths(run_id).labels), default=None)


def has_unlisted_labels(store: Store, manifest: Manifest) -> bool:
    """Whether its run has a later table than the one that it lists."""
    listed = max((file.path for file in manifest.files if file.table == _TABLE), default="")
    return paths.name_of(newest_labels(store, manifest.run.run_id) or "") > paths.name_of(listed)


def add_labels(store: Store, run_id: str, added: Mapping[int, Row]) -> None:
    """`added` is by row index. Each counts as later than the label that it replaces, whatever the clocks say."""

    def stamped(stored: Mapping[int, Row]) -> dict[int, Row]:
        now = max([time.time_ns(), *(row["given_at"] + 1 for row in stored.values())])
        return {index: row | {"given_at": now} for index, row in added.items()}

    _change(store, run_id, stamped)


def merge_labels(store: Store, run_id: str, offered: Mapping[int, Row]) -> None:
    """Another run's labels, by this one's row index. Those that this one has from later stay."""

    def later(stored: Mapping[int, Row]) -> dict[int, Row]:
        return {
            key: row for key, row in offered.items() if key not in stored or row["given_at"] > stored[key]["given_at"]
        }

    _change(store, run_id, later)


def _change(store: Store, run_id: str, changes_to: Callable[[Mapping[int, Row]], Mapping[int, Row]]) -> None:
    """Whoever loses the race for a number starts again, from the winner's table."""
    while True:
        name = newest_labels(store, run_id)
        rows = {row["row_index"]: row for row in (store.read_table(name).to_pylist() if name else [])}
        rows |= (changes := {key: row | {"run_id": run_id, "row_index": key} for key, row in changes_to(rows).items()})
        path = paths.numbered_table(paths.RunPaths(run_id).labels, int(paths.name_of(name)) + 1 if name else 1)
        table = pa.Table.from_pylist([rows[index] for index in sorted(rows)], TABLES[_TABLE])
        if not changes or store.publish_table(path, table):
            return list_labels(store, run_id)


def list_labels(store: Store, run_id: str) -> None:
    """Have the run's manifest list its newest table of late labels, which commits them."""

    def with_newest(manifest: Manifest) -> Manifest:
        name, others = newest_labels(store, run_id), [file for file in manifest.files if file.table != _TABLE]
        if any(file.path == name for file in manifest.files):
            return manifest
        own = [StoredFile(table=_TABLE, path=name).checksummed(store)] if name else []
        return Manifest(run=manifest.run, files=others + own)

    amend_manifest(store, run_id, with_newest)
