"""The words behind wrong predictions, against right ones."""

from collections.abc import Iterator

from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Content, Html, clipped
from saliency_ops.tasks.report.parts import Finding, Section, figure, listed, name, note, panels, word_button
from saliency_ops.tasks.report.queries import Query, Row

_MOST_CLASSES, _MOST_WORDS = 6, 10
_MOST_FINDINGS, _IN_FINDING, _ENOUGH_ERRORS = 2, 3, 5


def errors(context: Context) -> Section | None:
    if not context.has_words or not context.has_tokens:
        return None
    if not (targets := context.query("report/error_classes", class_count=_MOST_CLASSES).distinct("target")):
        return None
    top = context.query("report/error_words", explainer=context.explainers[0], targets=targets, word_count=_MOST_WORDS)
    return Section("Errors", [_figure(context, targets, top)], list(_findings(context, targets, top))[:_MOST_FINDINGS])


def _figure(context: Context, targets: list[str], top: Query) -> Html:
    caption = (
        "What a word adds to the class in the average wrong prediction (filled) and the average right one (hollow), by"
        f" {clipped(context.explainers[0])}. The widest gaps, times IDF, come first.{context.sample_note}"
    )
    body: Content = panels(
        (f"Wrongly {clipped(target)}", _chart(context, target, top)) for target in targets if top.where(target=target)
    )
    if not top.rows:
        body = note("No word that is common enough recurs in the explanations of wrong predictions.")
    if "predicted" not in context.source.manifest.run.settings.get("target", ["predicted"]):
        caption += " Only the predictions that --target had explained are counted."
    return figure("Words behind wrong predictions", caption, body, top)


def _chart(context: Context, target: str, top: Query) -> Html:
    rows = [
        row | {"mention": context.mention(context.explainers[0], target, row["word"], is_wrong=True)}
        for row in top.where(target=target)
    ]
    tips = charts.tooltip(word="word", wrong_count="wrong documents", right_count="right documents")
    wrong, right = (charts.number(f"{side}_score", "score per document") for side in ("wrong", "right"))
    dot = {"type": "point", "size": 80, "opacity": 1}
    layers: list[charts.Spec] = [
        {"mark": {"type": "rule", "color": charts.GREY}, "encoding": {"x": right, "x2": {"field": "wrong_score"}}},
        {"mark": dot | {"fill": "white", "stroke": charts.GREY}, "encoding": {"x": right, "tooltip": tips}},
        {"mark": dot | {"filled": True, "color": charts.SERIES[0]}, "encoding": {"x": wrong, "tooltip": tips}},
    ]
    return charts.chart("Words behind wrong predictions", charts.labelled_rows(rows, "word", layers))


def _stands_out(word: Row) -> bool:
    return bool(word["wrong_count"] >= _ENOUGH_ERRORS and word["wrong_score"] >= 2 * word["right_score"])


def _findings(context: Context, targets: list[str], top: Query) -> Iterator[Finding]:
    for target in targets:
        if rows := list(filter(_stands_out, top.where(target=target)))[:_IN_FINDING]:
            buttons = listed(word_button(context, context.explainers[0], target, row["word"], True) for row in rows)
            yield Finding(
                [
                    "Wrong predictions of ",
                    name(target),
                    " lean on ",
                    buttons,
                    " at least twice as much as right ones do.",
                ]
            )
