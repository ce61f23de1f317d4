from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.audit.rules import WORDS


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
    rules: dict[str, int] | None
    targets: str | None
    foil: str | None
    is_current: bool
    has_tokens: bool
    student: str | None = None  # the file of the one that gave it the scores of `learned`

    def splits_words_like(self, other: "StoredRun") -> bool:
        """A run of the first release does not say whether its words depend on the rule, so they are taken to."""
        ours, theirs = ({WORDS: 1} if run.rules is None else run.rules for run in (self, other))
        return WORDS not in ours or WORDS not in theirs or ours[WORDS] == theirs[WORDS]

    def changed_explainers(self, other: "StoredRun") -> set[str]:
        """The names of those that both have, in different versions."""
        ours, theirs = (
            {spec.partition(":")[0]: version for spec, version in (run.explainer_versions or {}).items()}
            for run in (self, other)
        )
        return {name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]}

    def is_scored_like(self, other: "StoredRun") -> bool:
        return self.splits_words_like(other) and not self.changed_explainers(other)


def stored_runs(views: DuckDBPyConnection) -> dict[str, StoredRun]:
    """By id, in the order of their windows."""
    return {row["run_id"]: StoredRun(**row) for row in sql.rows(views, "compare/runs")}


def find_run(runs: dict[str, StoredRun], run_id: str) -> StoredRun:
    if run_id not in runs:
        raise InputError(f"The store has no run {run_id}.")
    return runs[run_id]


def windows_of(runs: dict[str, StoredRun], series_id: str | None) -> list[StoredRun]:
    return [run for run in runs.values() if series_id and run.series_id == series_id and run.is_current is not False]
