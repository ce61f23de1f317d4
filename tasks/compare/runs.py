from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.errors import InputError


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    audit: str | None
    model: str
    series_id: str | None
    window_start: datetime | None
    window_end: datetime | None
    timezone: str | None
    classes: list[str]
    explainer_versions: dict[str, int] | None
    targets: str | None
    is_current: bool
    has_tokens: bool


def stored_runs(views: DuckDBPyConnection) -> dict[str, StoredRun]:
    """By id, in the order of their windows."""
    return {row["run_id"]: StoredRun(**row) for row in sql.rows(views, "compare/runs")}


def find_run(runs: dict[str, StoredRun], run_id: str) -> StoredRun:
    if run_id not in runs:
        raise InputError(f"The store has no run {run_id}.")
    return runs[run_id]


def windows_of(runs: dict[str, StoredRun], series_id: str | None) -> list[StoredRun]:
    return [run for run in runs.values() if series_id and run.series_id == series_id and run.is_current is not False]
