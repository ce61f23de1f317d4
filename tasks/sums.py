"""What is stored about a run as a whole, so that it can be queried without its token rows."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import Manifest, append_manifest, draft, with_checksums
from saliency_ops.tasks.store.query import only_shards, open_views
from saliency_ops.tasks.store.schemas import TABLES

SUMS = ("token_sums", "word_sums")
_TOKENS_AT_ONCE = 8_000_000


def publish_sums(store: Store, views: DuckDBPyConnection, path: str, explainer: str, replace: bool = False) -> None:
    groups = _groups(views)
    sums = summed(views, PurePosixPath(path).stem, explainer, groups if len(groups) > 1 else ())
    store.publish_table(path, sums, replace)


def summed(views: DuckDBPyConnection, table: str, explainer: str, groups: Sequence[Collection[str]] = ()) -> pa.Table:
    """One group of shards at a time, by their file names, so that memory follows the vocabulary and not the corpus.

    For tokens, the views must show only one run.
    """
    stage, params = sql.read(f"stages/{table}"), {"explainer": explainer}
    for index, names in enumerate(groups or [None]):
        with nullcontext() if names is None else only_shards(views, names):
            start = "insert into _partial_sums" if index else "create or replace temp table _partial_sums as"
            views.execute(f"{start} {stage}", params)
    sums = views.sql(sql.read(f"stages/total_{table}"), params=params).to_arrow_table()
    views.execute("drop table _partial_sums")
    return sums.cast(TABLES[table])


def _groups(views: DuckDBPyConnection) -> list[set[str]]:
    groups, room = list[set[str]](), 0
    for name, token_count in views.execute(sql.read("stages/shard_sizes")).fetchall():
        if room <= 0:
            groups.append(set())
            room = _TOKENS_AT_ONCE
        groups[-1].add(name)
        room -= token_count
    return groups


def status_counts(views: DuckDBPyConnection) -> tuple[dict[str, Any], str | None]:
    """The counts that `runs` shows, and why the first failed row failed."""
    (counts,) = views.sql(sql.read("stages/status_counts")).to_arrow_table().to_pylist()
    return counts, counts.pop("first_failure")


def recommit(store: Store, run_id: str) -> None:
    """Bring a finished run's checksums and counts up to date with files that were written again."""

    def build(earlier: Manifest | None) -> Manifest | None:
        if earlier is None or earlier.is_retired:
            return None
        files = with_checksums(store, run_id, earlier.files)
        with open_views(store, [draft(run_id, files)]) as views:
            return Manifest(run=earlier.run.model_copy(update=status_counts(views)[0]), files=files)

    append_manifest(store, run_id, build)
