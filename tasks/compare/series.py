"""A series over time: each window against those just before it, as the drift alert judges it."""

from dataclasses import dataclass
from datetime import datetime

from duckdb import DuckDBPyConnection

from saliency_ops.basics.errors import InputError
from saliency_ops.redaction.redactor import Redactor
from saliency_ops.tasks.compare.comparison import compare_sides
from saliency_ops.tasks.compare.criteria import BASELINE_WINDOWS, Criteria
from saliency_ops.tasks.compare.redactions import run_redactors
from saliency_ops.tasks.compare.results import Comparison
from saliency_ops.tasks.compare.runs import StoredRun, find_run, stored_runs, windows_of
from saliency_ops.tasks.compare.sides import Sides
from saliency_ops.tasks.compare.tallies import Tallies, tallied

_DEFAULTS = Criteria()


@dataclass(frozen=True)
class TrendPoint:
    run_id: str
    window_start: datetime
    doc_count: int  # those with a prediction
    rates: dict[str, float]  # the share of them that each class is predicted for
    comparison: Comparison | None  # `classes` has the drift scores, and `headline` says it in a sentence
    note: str | None = None  # why there is no comparison


def trend(
    views: DuckDBPyConnection,
    run_id: str,
    point_count: int = 30,
    baseline_count: int = BASELINE_WINDOWS,
    criteria: Criteria = _DEFAULTS,
) -> list[TrendPoint]:
    """The last windows up to this run's, oldest first, or nothing if it has no window.

    `views` must show the series' other runs, as `connect` does. It reads no text and no token rows.
    """
    runs = stored_runs(views)
    last = find_run(runs, run_id)
    if (end := last.window_start) is None:
        return []
    earlier = [run for run in windows_of(runs, last.series_id) if run.window_start and run.window_start < end]
    windows = [*earlier, last][-(point_count + baseline_count) :]
    with tallied(views, [each.run_id for each in windows], is_reused=True) as tallies:
        redactors = run_redactors(views)
        return [
            _point(views, tallies, redactors, windows[max(0, place - baseline_count) : place], windows[place], criteria)
            for place in range(len(windows))[-point_count:]
        ]


def _point(
    views: DuckDBPyConnection,
    tallies: Tallies,
    redactors: dict[str, Redactor],
    earlier: list[StoredRun],
    run: StoredRun,
    criteria: Criteria,
) -> TrendPoint:
    assert run.window_start
    counts = tallies.counts[run.run_id]
    rates = {name: count / counts.doc_count for name, count in sorted(counts.predicted.items())}
    facts = run.run_id, run.window_start, counts.doc_count, rates
    if not earlier:
        return TrendPoint(*facts, None, "No window comes before it.")
    try:
        return TrendPoint(*facts, compare_sides(views, Sides(earlier, [run], redactors), tallies, criteria))
    except InputError as error:
        return TrendPoint(*facts, None, str(error))
