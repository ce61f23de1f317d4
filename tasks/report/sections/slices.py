"""Accuracy and top words for each value of the kept columns."""

from saliency_ops.tasks.report import charts
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.text import clipped

_MOST_COLUMNS, _MOST_SLICES, _MOST_CLASSES, _MOST_WORDS = 4, 12, 4, 5


def slices(context: Context) -> Values | None:
    targets = context.targets[:_MOST_CLASSES] if context.has_words and context.has_tokens else []
    columns = {kept: each for kept in context.run["kept"][:_MOST_COLUMNS] if (each := _column(context, kept, targets))}
    return {"columns": columns, "targets": targets} if columns else None


def _column(context: Context, kept: str, targets: list[str]) -> Values | None:
    sizes, words, spec = context.query("report/slices", kept=kept, slice_count=_MOST_SLICES), None, None
    if len(sizes.rows) < 2:
        return None
    if targets:
        limits = {"slice_count": _MOST_SLICES, "word_count": _MOST_WORDS}
        words = context.query(
            "report/slice_words", kept=kept, explainer=context.explainers[0], targets=targets, **limits
        )
    named = [row | {"name": _name(row["slice"])} for row in sizes.rows]
    if labelled := [row for row in named if row["accuracy"] is not None]:
        whole = {"name": "all", "accuracy": context.run["accuracy"], "doc_count": context.run["label_count"]}
        rows = [row | {"slice": row["name"]} for row in (*labelled, whole | {"is_reference": True})]
        x = charts.number("accuracy", "accuracy, with its 95% interval", scale={"zero": False}, axis={"format": "%"})
        spec = charts.intervals(rows, "slice", x)
    return {"sizes": sizes, "slices": named, "labelled": labelled, "words": words, "spec": spec}


def _name(value: str | None) -> str:
    return "(none)" if value is None else clipped(value or "(empty)")
