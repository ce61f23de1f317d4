"""What is stored about a run as a whole, so that it can be queried without its token rows."""

from pathlib import PurePosixPath
from typing import Any

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import Manifest, append_manifest, draft, with_checksums
from saliency_ops.tasks.store.query import open_views
from saliency_ops.tasks.store.schemas import TABLES

SUMS = ("token_sums", "word_sums")


def publish_sums(store: Store, views: DuckDBPyConnection, path: str, explainer: str, replace: bool = False) -> None:
    table = PurePosixPath(path).stem
    sums = views.sql(sql.read(f"stages/{table}"), params={"explainer": explainer}).to_arrow_table()
    store.publish_table(path, sums.cast(TABLES[table]), replace)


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
