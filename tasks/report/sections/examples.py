"""A few documents, highlighted by each explainer side by side."""

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped, tag
from saliency_ops.tasks.report.parts import Section, figure, name
from saliency_ops.tasks.report.passages import Place, headings, mask_note, passages
from saliency_ops.tasks.report.queries import Row

MOST_EXPLAINERS = 4
_REACH = 350  # characters
_KINDS = {1: "The surest prediction", 2: "The surest wrong prediction", 3: "The least sure prediction"}


def examples(context: Context) -> Section | None:
    if not context.has_words or not context.has_examples:
        return None
    chosen = context.examples
    explainers, rows = context.explainers[:MOST_EXPLAINERS], chosen.distinct("row_index")
    peaks = context.query("report/peaks", explainer=explainers[0], rows=rows)
    places = {
        (index, explainer): [
            Place(explainer, **peak) for peak in peaks.where(row_index=row["row_index"], target=row["target"])
        ]
        for index, row in enumerate(chosen.rows)
        for explainer in explainers
    }
    texts, heads = (
        passages(context, [place for each in places.values() for place in each], _REACH),
        headings(context, rows),
    )
    cards = [
        card(row, heads, {each: [texts[at] for at in places[index, each] if at in texts] for each in explainers})
        for index, row in enumerate(chosen.rows)
    ]
    caption = (
        "Each text is scaled to its own largest score, and a long one is shown around its top word."
        + mask_note(context)
        + " The predicted answer is underlined." * (context.run["head"] == "question-answering")
        + context.sample_note
    )
    key = tag("p.key", tag("mark.f7", "for the class"), " ", tag("mark.a7", "against it"))
    return Section("Examples", [figure("Explainers side by side", caption, [key, cards], chosen, peaks)])


def card(example: Row, heads: dict[int, Html], views: dict[str, list[Html]]) -> Html:
    sides = (tag("div", tag("h5", clipped(title)), body) for title, body in views.items() if body)
    title = tag("h4", _KINDS[example["turn"]], ", explained for ", name(example["target"]))
    return tag("div.card", title, heads[example["row_index"]], tag("div.sides", sides))
