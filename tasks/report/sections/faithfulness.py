"""How far the explanations can be trusted: the games' curves, and the explainers ranked by each metric."""

from saliency_ops.sql import Row
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.summary import LOWER_IS_BETTER

_MOST_RANKED, _MOST_METRICS = 40, 12
_GAMES = {
    "revealing": ("Revealing the top tokens: higher is better", "tokens revealed"),
    "hiding": ("Hiding the top tokens: lower is better", "tokens hidden"),
    "negative": ("Blacking out the lowest pixels: higher is better", "pixels removed"),
    "positive": ("Blacking out the top pixels: lower is better", "pixels removed"),
}


def faithfulness(context: Context) -> Values | None:
    if not context.metrics.rows:
        return {} if context.explainers else None
    metrics = context.metrics.distinct("metric")
    metrics.sort(key=lambda each: (each != "revealing_auc", each != "hiding_auc"))
    specs = {metric: _metric_chart(context, metric) for metric in metrics[:_MOST_METRICS]}
    return _curves(context) | {"ranked": _best_and_random(context.games.rows), "metrics": specs}


def _curves(context: Context) -> Values:
    randoms = [row["explainer"] for row in context.metrics.where(method="random")]
    played = [each for each in context.explainers if context.metrics.where(explainer=each)]
    names = played[: charts.MOST_LINES] + randoms[:1]
    curves = context.query("report/curves", explainers=names)
    y = charts.number("value", " or ".join(curves.distinct("basis")), scale={"domain": [0, 1]})
    games = {
        title: charts.lines(rows, "explainer", names, charts.number("fraction", axis, axis={"format": "%"}), y)
        for game, (title, axis) in _GAMES.items()
        if (rows := curves.where(game=game))
    }
    return {"curves": curves, "games": games, "names": names, "played": played, "most_lines": charts.MOST_LINES}


def _metric_chart(context: Context, metric: str) -> charts.Spec:
    rows = [row | {"is_reference": row["method"] == "random"} for row in context.metrics.where(metric=metric)]
    rows.sort(key=lambda row: row["value"], reverse=not metric.startswith(LOWER_IS_BETTER))
    return charts.intervals(_best_and_random(rows), "explainer", charts.number("value", scale={"zero": False}))


def _best_and_random(ranked: list[Row]) -> list[Row]:
    return [row for index, row in enumerate(ranked) if index < _MOST_RANKED or row["method"] == "random"]
