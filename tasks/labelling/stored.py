"""A run's late labels in the store: one table holds them all, and each change writes it under the next number."""

from collections.abc import Mapping

import pyarrow as pa

from saliency_ops.tasks.store import TABLES, Manifest, Row, Store, StoredFile, amend_manifest, paths

_TABLE = "labels"


def newest_labels(store: Store, run_id: str) -> str | None:
    return max(store.list(paths.RunPaths(run_id).labels), default=None)


def add_labels(store: Store, run_id: str, added: Mapping[int, Row]) -> None:
    """`added` is by row index. Whoever loses the race for a number starts again, from the winner's table."""
    keyed = {index: row | {"run_id": run_id, "row_index": index} for index, row in added.items()}
    while True:
        name = newest_labels(store, run_id)
        rows = {row["row_index"]: row for row in (store.read_table(name).to_pylist() if name else [])} | keyed
        path = paths.numbered_table(paths.RunPaths(run_id).labels, int(paths.name_of(name)) + 1 if name else 1)
        if store.publish_table(path, pa.Table.from_pylist([rows[index] for index in sorted(rows)], TABLES[_TABLE])):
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
