"""The documents behind each word that can be clicked."""

from saliency_ops.tasks.masking import masked
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Html, clipped, markup, tag
from saliency_ops.tasks.report.passages import Place, headings, mask_note, passages
from saliency_ops.tasks.report.queries import Condition, Row, literal

_MOST_DOCUMENTS = 5
_MOST_PASSAGES = 2_000
_REACH = 110  # characters


def drilldown(context: Context, room: int) -> Html:
    """A template for each mention, in at most `room` bytes. Every word gets one passage before any gets two."""
    if not context.mentions:
        return markup()
    keys = list(context.mentions)
    found = _find(context, max(1, min(_MOST_DOCUMENTS, _MOST_PASSAGES // len(keys))))
    places = [Place(*keys[row["id"]][:2], row["row_index"], row["segment"], row["centre"]) for row in found]
    texts = passages(context, places, _REACH, marks_centre=True)
    heads = headings(context, [place.row_index for place in places])
    cards: list[list[Html]] = [[] for _ in keys]
    for row, place in zip(found, places, strict=True):
        cards[row["id"]].append(tag("div.card", heads[place.row_index], texts[place]))
    room -= sum(len(_template(number, key, []).encode()) for number, key in enumerate(keys))
    kept: list[list[Html]] = [[] for _ in keys]
    for turn in range(_MOST_DOCUMENTS):
        for number, each in enumerate(cards):
            if turn < len(each) and (room := room - len(each[turn].encode())) >= 0:
                kept[number].append(each[turn])
    return markup((_template(number, key, kept[number]) for number, key in enumerate(keys)), _dialog(context))


def _find(context: Context, doc_count: int) -> list[Row]:
    asked = [
        {"id": number, "explainer": explainer, "target": target, "word": word, "is_wrong": is_wrong}
        for (explainer, target, word, is_wrong), number in context.mentions.items()
    ]

    def search(words: list[Row], **values: object) -> list[Row]:
        explainers = sorted({each["explainer"] for each in words})
        return context.query("report/mentions", asked=words, explainers=explainers, doc_count=doc_count, **values).rows

    found = search(asked)
    seen = {row["id"] for row in found}
    missed = [each for each in asked if each["id"] not in seen]  # the words of a small class can escape the sample
    return found + (search(missed, sampled=Condition("true")) if missed and context.stride > 1 else [])


def _template(number: int, key: tuple[str, str, str, bool], cards: list[Html]) -> Html:
    explainer, target, word, is_wrong = key
    where = f"explainer = {literal(explainer)} and target = {literal(target)} and word = {literal(word)}"
    return tag(
        "template",
        cards,
        id=f"mention-{number}",
        data_word=clipped(word),
        data_about=f"for {clipped(target)}{' in wrong predictions' * is_wrong}, by {clipped(explainer)}",
        data_where=(where + " and not is_correct" * is_wrong)
        if len(where) < 300 and masked(target) == target
        else None,
    )


def _dialog(context: Context) -> Html:
    query = [
        "select doc_id, score, text\nfrom word_scores inner join documents using (run_id, row_index, doc_id)\n"
        f"where run_id = {literal(context.run_id)}\n    and ",
        tag("span", id="mention-where"),
        "\norder by score desc",
    ]
    notes = context.sample_note + mask_note(context)
    return tag(
        "dialog",
        tag("form", tag("h2", id="mention-word", dir="auto"), tag("button", "Close"), method="dialog"),
        tag("p.note", "Documents in which it scored highest ", tag("span", id="mention-about"), ".", notes),
        tag("div", id="mention-cards"),
        tag("details.sql", tag("summary", "SQL for all of them"), tag("pre", query)),
        aria_labelledby="mention-word",
    )
