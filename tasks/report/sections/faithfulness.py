"""How far the explanations can be trusted: the games' curves, and the explainers ranked by each metric."""

from collections.abc import Iterator

from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped
from saliency_ops.tasks.report.parts import Finding, Section, estimate, figure, name, note, panels, table
from saliency_ops.tasks.summary import LOWER_IS_BETTER, VERDICTS
from saliency_ops.tasks.terminal import counted

_MOST_RANKED, _MOST_METRICS = 40, 12
_GAMES = {
    "revealing": ("Revealing the top tokens: higher is better", "tokens revealed"),
    "hiding": ("Hiding the top tokens: lower is better", "tokens hidden"),
    "negative": ("Blacking out the lowest pixels: higher is better", "pixels removed"),
    "positive": ("Blacking out the top pixels: lower is better", "pixels removed"),
}


def faithfulness(context: Context) -> Section | None:
    if not context.metrics.rows:
        if not context.explainers:
            return None
        untested = Finding("No games were played, so nothing here shows that the explanations are faithful.", True)
        return Section(
            "Faithfulness", [note("To test the explanations, repeat the audit with --games 200.")], [untested]
        )
    return Section("Faithfulness", [*_curves(context), *_ranking(context), _metrics(context)], [_finding(context)])


def direction(metric: str) -> str:
    return f"{clipped(metric)}: {'lower' if metric.startswith(LOWER_IS_BETTER) else 'higher'} is better"


def _curves(context: Context) -> Iterator[Html]:
    randoms = [row["explainer"] for row in context.metrics.where(method="random")][:1]
    played = [each for each in context.explainers if context.metrics.where(explainer=each)]
    names = played[: len(charts.SERIES)] + randoms
    curves = context.query("report/curves", explainers=names)
    if not curves.rows:
        return
    y = charts.number("value", " or ".join(curves.distinct("basis")), scale={"domain": [0, 1]})
    drawn = []
    for game, (title, axis) in _GAMES.items():
        if rows := curves.where(game=game):
            x = charts.number("fraction", axis, axis={"format": "%"})
            drawn.append((title, charts.chart(title, charts.lines(rows, "explainer", names, x, y))))
    caption = "An explainer that has found what the model relies on moves the predictions sooner than a random order."
    caption += f" These are {len(charts.SERIES)} of {len(played)} explainers." * (len(played) > len(charts.SERIES))
    yield figure("The games", caption, [charts.legend(names), panels(drawn)], curves)


def _ranking(context: Context) -> Iterator[Html]:
    games = context.games.rows
    rows = [
        (
            clipped(row["explainer"]),
            row["doc_count"],
            *(estimate(row[game], row[f"{game}_low"], row[f"{game}_high"]) for game in ("revealing", "hiding")),
            VERDICTS.get(row["wins"], ""),
        )
        for index, row in enumerate(games)
        if index < _MOST_RANKED or row["method"] == "random"
    ]
    if rows:
        caption = "The areas under those curves, best first. The verdict comes from the paired 95% interval."
        caption += " The samples differ, so compare with care." * (len(context.games.distinct("doc_count")) > 1)
        body = table(["explainer", f"{context.noun}s", "revealing ↑", "hiding ↓", "against random"], rows)
        yield figure("The explainers, ranked", caption, body, context.games)


def _metrics(context: Context) -> Html:
    names = sorted(context.metrics.distinct("metric"), key=lambda each: (each != "revealing_auc", each != "hiding_auc"))
    drawn = []
    for metric in names[:_MOST_METRICS]:
        rows = [row | {"is_reference": row["method"] == "random"} for row in context.metrics.where(metric=metric)]
        rows.sort(key=lambda row: row["value"], reverse=not metric.startswith(LOWER_IS_BETTER))
        rows = [row for index, row in enumerate(rows) if index < _MOST_RANKED or row["is_reference"]]
        spec = charts.intervals(rows, "explainer", charts.number("value", scale={"zero": False}))
        drawn.append((direction(metric), charts.chart(clipped(metric), spec)))
    caption = "Each mean with its 95% interval. The dashed line is a random order's."
    if others := len(names[_MOST_METRICS:]):
        caption += f" The view metrics has {others} more."
    return figure("Every metric", caption, panels(drawn), context.metrics)


def _finding(context: Context) -> Finding:
    lead = context.games.where(explainer=context.explainers[0]) if context.explainers else []
    if not lead or lead[0]["wins"] is None:
        return Finding("The two games were not played, so judge the explanations by the other metrics.")
    explainer, sample = name(lead[0]["explainer"]), counted(lead[0]["doc_count"], context.noun)
    if not lead[0]["wins"]:
        doubt = f" is not clearly better than a random order on {sample}, so treat its explanations with caution."
        return Finding([explainer, doubt], is_warning=True)
    games = "both games" if lead[0]["wins"] == 2 else "one of the two games"
    return Finding(["These findings come from ", explainer, f", which beats a random order in {games} on {sample}."])
