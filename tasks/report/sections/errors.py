"""The surest wrong predictions, the words behind wrong predictions against right ones, and those behind each mix-up."""

from saliency_ops.sql import Row
from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.excerpts import Asked, excerpts

_MOST_MISTAKES, _MOST_CLASSES, _MOST_WORDS = 10, 6, 10
_MOST_CELLS, _WORDS_A_CELL = 12, 6
_ENOUGH_ERRORS = 5  # that hold a word, for a sentence to name it


def errors(context: Context) -> Values | None:
    if not context.has_tokens or not context.run["wrong_count"]:
        return None
    mistakes = context.unrun_query("report/mistakes")
    surest = context.views.execute(f"{mistakes.text} limit {_MOST_MISTAKES}").fetchall()
    quoted = excerpts(context, [Asked(row_index) for row_index, *_ in surest])
    values = {"mistakes": mistakes, "surest": list(quoted.values()), "top": None, "standing_out": {}, "cells": None}
    return values | _words(context) | _confusions(context)


def _confusions(context: Context) -> Values:
    if not context.has_words or not (cells := context.query("report/confusions", cell_count=_MOST_CELLS)).rows:
        return {}
    words = context.query("report/confusion_words", explainer=context.explainers[0], word_count=_WORDS_A_CELL)
    return {"cells": cells, "cell_words": words} if words.rows else {}


def _words(context: Context) -> Values:
    if not context.has_words:
        return {}
    classes = context.query("report/error_classes", class_count=_MOST_CLASSES)
    if not (targets := classes.distinct("target")):
        return {}
    top = context.query("report/error_words", explainer=context.explainers[0], targets=targets, word_count=_MOST_WORDS)
    words = {target: rows for target in targets if (rows := top.where(target=target))}
    return {
        "classes": classes,
        "top": top,
        "specs": {target: _chart(context, target, rows) for target, rows in words.items()},
        "standing_out": {target: own for target, rows in words.items() if (own := list(filter(_stands_out, rows)))},
    }


def _chart(context: Context, target: str, words: list[Row]) -> charts.Spec:
    rows = [row | {"mention": context.mention(context.explainers[0], target, row["word"], True)} for row in words]
    tips = charts.tooltip(word="word", wrong_count="wrong documents", right_count="right documents")
    wrong, right = (charts.number(f"{side}_score", "score per document") for side in ("wrong", "right"))
    dot = {"type": "point", "size": 80, "opacity": 1}
    layers: list[charts.Spec] = [
        {"mark": {"type": "rule", "color": charts.GREY}, "encoding": {"x": right, "x2": {"field": "wrong_score"}}},
        {"mark": dot | {"fill": charts.PAPER, "stroke": charts.GREY}, "encoding": {"x": right, "tooltip": tips}},
        {"mark": dot | {"filled": True, "color": charts.SERIES[0]}, "encoding": {"x": wrong, "tooltip": tips}},
    ]
    return charts.labelled_rows(rows, "word", layers)


def _stands_out(word: Row) -> bool:
    return bool(word["wrong_count"] >= _ENOUGH_ERRORS and word["wrong_score"] >= 2 * word["right_score"])
