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
    places = [Place(explainer, **peak) for explainer in explainers for peak in peaks.rows]
    texts = passages(context, places, _REACH)
    sides: dict[tuple[int, str], dict[str, list[Row]]] = defaultdict(dict)
    for place in filter(texts.get, places):
        sides[place.row_index, place.target].setdefault(place.explainer, []).append(texts[place])
    return {"peaks": peaks, "documents": headings(context, rows), "sides": sides}
