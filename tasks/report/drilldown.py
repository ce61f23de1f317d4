"""The documents behind each word that can be clicked."""

from typing import Any

from saliency_ops.sql import Row
from saliency_ops.tasks.report.context import Context, Mention
from saliency_ops.tasks.report.passages import Place, headings, passages
from saliency_ops.tasks.report.queries import Condition, literal
from saliency_ops.tasks.report.templating import TEMPLATES, render
from saliency_ops.tasks.sharing.masking import masked

_MOST_DOCUMENTS, _MOST_PASSAGES = 5, 2_000  # for a word, and for all words
_REACH = 110  # characters
_LONGEST_CONDITION = 300


def drilldown(context: Context, room: int) -> str:
    """The markup of all mentions, in at most `room` bytes. Every word gets one passage before any gets two."""
    if not context.mentions:
        return ""
    mentions = list(context.mentions)
    found = _find(context, max(1, min(_MOST_DOCUMENTS, _MOST_PASSAGES // len(mentions))))
    places = [
        Place(*mentions[row["id"]][:2], row["row_index"], row["segment"], row["centre"], row["entity"]) for row in found
    ]
    texts, documents = passages(context, places, _REACH), headings(context, [place.row_index for place in places])
    macros: Any = TEMPLATES.get_template("documents.html").module
    cards: list[list[str]] = [[] for _ in mentions]
    for row, place in zip(found, places, strict=True):
        cards[row["id"]].append(
            macros.mention_card(documents[place.row_index], texts[place], place.centre, place.entity)
        )
    kept: list[list[str]] = [[] for _ in mentions]
    conditions = [_condition(each) for each in mentions]
    room -= len(render("mentions", context, cards=kept, conditions=conditions).encode())
    for turn in range(_MOST_DOCUMENTS):
        for number, each in enumerate(cards):
            if turn < len(each) and (room := room - len(each[turn].encode())) >= 0:
                kept[number].append(each[turn])
    return render("mentions", context, cards=kept, conditions=conditions)


def _find(context: Context, doc_count: int) -> list[Row]:
    def search(words: list[Row], **values: object) -> list[Row]:
        explainers = sorted({each["explainer"] for each in words})
        return context.query("report/mentions", asked=words, explainers=explainers, doc_count=doc_count, **values).rows

    asked = [mention._asdict() | {"id": number} for mention, number in context.mentions.items()]
    found = search(asked)
    seen = {row["id"] for row in found}
    missed = [each for each in asked if each["id"] not in seen]  # the words of a small class can escape the sample
    return found + (search(missed, sampled=Condition("true")) if missed and context.stride > 1 else [])


def _condition(mention: Mention) -> str | None:
    """The SQL that finds all of a mention's documents, unless it is too long or private to show."""
    explainer, target, word = map(literal, mention[:3])
    where = f"explainer = {explainer} and target = {target} and word = {word}"
    if len(where) >= _LONGEST_CONDITION or masked(target) != target:
        return None
    return f"{where} and not is_correct" if mention.is_wrong else where
