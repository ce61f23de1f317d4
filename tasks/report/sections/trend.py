"""A series' last windows up to this one: what was predicted, how well, and what drifted."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from duckdb import DuckDBPyConnection

from saliency_ops.sql import Row
from saliency_ops.tasks import compare
from saliency_ops.tasks.compare import Criteria, TrendPoint, headline
from saliency_ops.tasks.compare.criteria import BASELINE_WINDOWS
from saliency_ops.tasks.compare.writing import masked_words
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.inputs import TREND_WINDOWS
from saliency_ops.tasks.report.queries import run_query, unrun_query
from saliency_ops.tasks.report.text import clipped
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store.manifest import RunFacts

# In a backfill, each report shows all but one of the windows that the last one did.
_judged: dict[str, tuple[TrendPoint, str]] = {}
_MOST_REMEMBERED = 4 * TREND_WINDOWS


def trend(context: Context) -> Values | None:
    if not context.inputs.earlier:
        return None
    criteria = Criteria(min_docs=max(Criteria.min_docs, context.min_doc_count))
    with context.inputs.open_series() as views:
        judged = _judged_windows(context, views, criteria)
        points = [point for point, _ in judged]
        windows = {point.run_id: _window(context, point, verdict) for point, verdict in judged}
        classes = _largest_classes(points) or context.run["classes"][:1]
        shares = run_query(views, "report/trend", run_ids=list(windows), classes=classes)
    starts = {run_id: each["start"] for run_id, each in windows.items()}
    explainer = context.explainers[0] if context.explainers else ""
    compared = [
        (point.run_id, point.comparison)
        for point in points
        if point.comparison and any(each.explainer == explainer for each in point.comparison.classes)
    ]
    drifts = [
        {"run_id": run_id, "class": each.target, "drift": each.drift}
        for run_id, comparison in compared
        for each in comparison.classes
        if each.explainer == explainer and each.target in classes
    ]
    sides = [
        {"window_id": run_id, "baseline": comparison.baseline.run_ids, "is_same_corpus": comparison.is_same_corpus}
        for run_id, comparison in compared
    ]
    # The comparisons have the figures already. This query gives a reader the same ones.
    checking = [unrun_query("report/drift", windows=sides, classes=classes, explainer=explainer)] if sides else []
    accuracies = [row | {"class": "all"} for row in shares.rows if row["class"] == classes[0]]
    accuracy = over_windows(starts, accuracies, "accuracy", ["all"], "%")
    specs = {
        "Predicted for": over_windows(starts, shares.rows, "rate", classes, "%"),
        "Accuracy over all classes": accuracy and charts.in_ink(accuracy),
        f"Drift by {clipped(explainer)}": over_windows(starts, drifts, "drift", classes, ".3~g"),
    }
    return {"windows": list(windows.values()), "classes": classes, "queries": [shares, *checking], "specs": specs}


def _judged_windows(context: Context, views: DuckDBPyConnection, criteria: Criteria) -> list[tuple[TrendPoint, str]]:
    """Each with its verdict. One that this process has compared already, from the same files, is not compared again."""
    ((hidden,),) = views.execute("select _hidden()").fetchall()
    shared = str(context.inputs.store), hidden, vars(criteria)
    hashes = list(map(short_hash, context.inputs.records()))
    keys = [short_hash(shared, hashes[max(0, last - BASELINE_WINDOWS) : last + 1]) for last in range(len(hashes))]
    keys = keys[-TREND_WINDOWS:]
    known = dict(_judged)  # other windows' reports may be changing it
    judged = [known[key] for key in takewhile(known.__contains__, keys)]
    if count := len(keys) - len(judged):
        for point in compare.trend(views, context.run_id, count, criteria=criteria):
            verdict = headline(masked_words(views, point.comparison)) if point.comparison else point.note or ""
            judged.append((point, verdict))
    _judged.update(zip(keys, judged, strict=True))
    for key in list(_judged)[:-_MOST_REMEMBERED]:
        _judged.pop(key, None)
    return judged


def _window(context: Context, point: TrendPoint, verdict: str) -> Row:
    start = window_name(context.inputs.manifest.run, point.window_start)
    return {"start": start, "doc_count": point.doc_count, "comparison": point.comparison, "verdict": verdict}


def window_name(run: RunFacts, start: datetime | None = None) -> str:
    """Of the run's window, or of the one in its series that has this start."""
    assert run.window_start and run.window_end
    is_hourly = run.window_end - run.window_start < timedelta(hours=3)
    local = (start or run.window_start).astimezone(ZoneInfo(run.timezone or "UTC"))
    return local.strftime("%Y-%m-%d %H:%M" if is_hourly else "%Y-%m-%d")


def _largest_classes(points: Sequence[TrendPoint]) -> list[str]:
    classes = sorted({name for each in points for name in each.rates})
    classes.sort(key=lambda name: -sum(each.rates.get(name, 0) for each in points))
    return sorted(classes[: charts.MOST_LINES])


def over_windows(
    starts: dict[str, str], found: list[Row], field: str, names: list[str], style: str
) -> charts.Spec | None:
    known = [row for row in found if row[field] is not None]
    rows = [{"window": starts[row["run_id"]], "class": row["class"], field: row[field]} for row in known]
    axis = {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 12, "labelFlush": True}
    x = {"field": "window", "type": "ordinal", "title": None, "axis": axis, "scale": {"domain": [*starts.values()]}}
    y = charts.number(field, axis={"format": style})
    return charts.lines(rows, "class", names, x, y, has_dots=True) if rows else None
