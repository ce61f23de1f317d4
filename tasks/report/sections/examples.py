"""A few documents, highlighted by each explainer side by side."""

from collections import defaultdict

from saliency_ops.sql import Row
from saliency_ops.tasks.report.context import Context, Values
from saliency_ops.tasks.report.passages import Place, headings, passages

MOST_EXPLAINERS = 4
_REACH = 350  # characters


def examples(context: Context) -> Values | None:
    if not context.has_words or not context.has_examples:
        return None
    explainers, rows = context.explainers[:MOST_EXPLAINERS], context.examples.distinct("row_index")
    peaks = context.query("report/peaks", explainer=explainers[0], rows=rows)
    shown = {(row["row_index"], row["target"], row["entity"]) for row in context.examples.rows}
    own = [peak for peak in peaks.rows if (peak["row_index"], peak["target"], peak["entity"]) in shown]
    places = [Place(explainer, **peak) for explainer in explainers for peak in own]
    texts = passages(context, places, _REACH)
    sides: dict[tuple[int, str, int | None], dict[str, list[Row]]] = defaultdict(dict)
    for place in filter(texts.get, places):
        sides[place.row_index, place.target, place.entity].setdefault(place.explainer, []).append(texts[place])
    return {"peaks": peaks, "documents": headings(context, rows), "sides": sides}
