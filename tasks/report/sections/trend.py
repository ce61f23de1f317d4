"""A series' last windows up to this one: what was predicted, how well, and what drifted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from saliency_ops.tasks import compare
from saliency_ops.tasks.compare import Criteria, TrendPoint, headline
from saliency_ops.tasks.compare.writing import masked_words
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped
from saliency_ops.tasks.report.parts import Finding, Section, figure, panels, table
from saliency_ops.tasks.report.queries import Query, Row, run_query
from saliency_ops.tasks.report.source import TREND_WINDOWS
from saliency_ops.tasks.terminal import counted


def trend(context: Context) -> Section | None:
    if not context.source.earlier:
        return None
    criteria = Criteria(min_docs=max(Criteria.min_docs, context.min_doc_count))
    with context.source.open_series() as views:
        points = compare.trend(views, context.run_id, TREND_WINDOWS, criteria=criteria)
        points = [replace(each, comparison=each.comparison and masked_words(views, each.comparison)) for each in points]
        classes = _largest_classes(points) or context.run["classes"][:1]
        shares = run_query(views, "report/trend", run_ids=[each.run_id for each in points], classes=classes)
    caption = (
        "Drift is 0 where a class rests on the same words as in the windows before, and 1 where it shares none. It"
        " comes from saliency compare, as do the verdicts, which allow for sampling noise."
    )
    drawn = panels(_charts(context, points, classes, shares))
    rows = [(_start(context, each), each.doc_count, _verdict(each)) for each in reversed(points)]
    body = [charts.legend(classes), drawn, table(["window", f"{context.noun}s", "against those before"], rows)]
    return Section("Trend", [figure(f"The last {len(points)} windows", caption, body, shares)], [_finding(points[-1])])


def _largest_classes(points: Sequence[TrendPoint]) -> list[str]:
    classes = sorted({name for each in points for name in each.rates})
    classes.sort(key=lambda name: -sum(each.rates.get(name, 0) for each in points))
    return sorted(classes[: len(charts.SERIES)])


def _charts(
    context: Context, points: Sequence[TrendPoint], classes: list[str], shares: Query
) -> Iterator[tuple[str, Html]]:
    starts = {each.run_id: _start(context, each) for each in points}
    drifts = [
        {"run_id": point.run_id, "class": each.target, "drift": each.drift}
        for point in points
        for each in (point.comparison.classes if point.comparison else [])
        if [each.explainer] == context.explainers[:1] and each.target in classes
    ]
    accuracies = [row | {"class": "all"} for row in shares.where(**{"class": classes[0]})]
    axis = {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 12, "labelFlush": True}
    x = {"field": "window", "type": "ordinal", "title": None, "axis": axis, "scale": {"domain": [*starts.values()]}}

    def drawn(title: str, rows: list[Row], field: str, names: list[str], style: str) -> Iterator[tuple[str, Html]]:
        rows = [{"window": starts[row["run_id"]], "class": row["class"], field: row[field]} for row in rows]
        if rows := [row for row in rows if row[field] is not None]:
            spec = charts.lines(rows, "class", names, x, charts.number(field, axis={"format": style}), has_dots=True)
            yield title, charts.chart(title, spec)

    yield from drawn("Predicted for", shares.rows, "rate", classes, "%")
    yield from drawn("Accuracy", accuracies, "accuracy", ["all"], "%")
    yield from drawn(f"Drift by {clipped(''.join(context.explainers[:1]))}", drifts, "drift", classes, "~g")


def _start(context: Context, point: TrendPoint) -> str:
    is_hourly = context.run["window_end"] - context.run["window_start"] < timedelta(hours=3)
    return point.window_start.astimezone(context.zone).strftime("%Y-%m-%d %H:%M" if is_hourly else "%Y-%m-%d")


def _verdict(point: TrendPoint) -> str:
    return clipped(headline(point.comparison) if point.comparison else point.note or "", 300)


def _finding(last: TrendPoint) -> Finding:
    if last.comparison is None:
        return Finding(f"This window cannot be compared with those before it. {_verdict(last)}", is_warning=True)
    earlier = counted(len(last.comparison.baseline.run_ids), "earlier window")
    sentence = " ".join(
        [f"Against {earlier}: {_verdict(last)}", *(clipped(each, 300) for each in last.comparison.notes[:1])]
    )
    return Finding(sentence, is_warning=last.comparison.has_drifted)
