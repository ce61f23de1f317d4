"""A token classifier's entities: how many it gets right, and whether it goes by their words or their context."""

from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.passages import Place, headings, passages

_MOST_CLASSES = 20
_REACH = 160  # characters


def entities(context: Context) -> Values | None:
    if not context.has_entities:
        return None
    counts = context.query("summary/entity_accuracy")
    values: Values = {"counts": counts, "most_classes": _MOST_CLASSES, "classes": []}
    if not (context.has_words and context.has_tokens):
        return values
    explainer, evidence = context.explainers[0], context.query("summary/entity_evidence")
    sides = context.query("report/entity_sides", explainer=explainer, targets=context.targets)
    places = [Place(explainer, row["target"], row["row_index"], 0, row["centre"], row["entity"]) for row in sides.rows]
    texts, documents = passages(context, places, _REACH), headings(context, sides.distinct("row_index"))
    examples = [
        row | {"text": texts[place], "document": documents[place.row_index]}
        for row, place in zip(sides.rows, places, strict=True)
        if place in texts
    ]
    classes = [row for row in evidence.where(explainer=explainer) if row["own_share"] is not None][:_MOST_CLASSES]
    return values | {"evidence": evidence, "classes": classes, "sides": sides, "examples": examples}
