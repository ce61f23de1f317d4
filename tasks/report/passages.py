"""Corpus text under its scores, for templates/documents.html. A contact detail keeps its colour, not its letters."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from saliency_ops.sql import Row
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.text import clipped, shortened
from saliency_ops.tasks.sharing.masking import MASK, masked

_SHADES = 9  # of each colour, in report.css
_LONGEST_WORD = 40


class Place(NamedTuple):
    explainer: str
    target: str
    row_index: int
    segment: int
    centre: int
    entity: int | None = None


def passages(context: Context, places: Sequence[Place], reach: int) -> dict[Place, Row]:
    """The text within `reach` characters of each place."""
    if not places:
        return {}
    found = context.query(
        "report/passages",
        places=[place._asdict() | {"id": index} for index, place in enumerate(places)],
        explainers=sorted({place.explainer for place in places}),
        rows=sorted({place.row_index for place in places}),
        reach=reach,
    )
    return {places[row["id"]]: row | {"words": list(shown_words(row))} for row in found.rows}


def headings(context: Context, rows: Sequence[int]) -> dict[int, Row]:
    """What the page says of each document, by its row_index."""
    found = context.query("report/headings", rows=sorted(set(rows))).rows if rows else []
    entities = (
        context.query("report/entity_headings", rows=sorted(set(rows))) if found and context.has_entities else None
    )
    for row in found:
        if entities:
            row["entities"] = entities.where(row_index=row["row_index"])
        is_shown = context.shows_details or masked(row["doc_id"]) == row["doc_id"]
        row["name"] = row["doc_id"] if is_shown else f"row_index {row['row_index']}"
        if context.head == "question-answering" and row["predicted"] is not None:  # the passage shows the answer
            row |= {"label": None, "predicted": "an answer" if row["predicted"] else "no answer"}
    return {row["row_index"]: row for row in found}


def shown_words(passage: Row) -> Iterator[Row]:
    text, first, done = passage["text"], passage["first"], 0
    answer = range(passage["answer_start"] or 0, passage["answer_end"] or 0)
    for word in _with_details_joined(passage["words"]):
        start, end = max(word["start"] - first, done), word["end"] - first
        gap, done = text[done:start], end
        if "\n" in gap or not gap.strip():
            gap = "\n" if "\n" in gap else " " if gap else ""
        else:  # characters that the tokenizer dropped
            gap = clipped(gap, _LONGEST_WORD)
        yield {
            "gap": gap,
            "typed": MASK if word["is_private"] else shortened(text[start:end], _LONGEST_WORD),
            "start": word["start"],
            "end": word["end"],
            "shade": round(word["strength"] * _SHADES),
            "score": word["score"],
            "strength": word["strength"],
            "is_answer": word["start"] < answer.stop and word["end"] > answer.start,
        }


def _with_details_joined(words: list[Row]) -> Iterator[Row]:
    """The words of a contact detail become one, with the colour of the strongest."""
    for is_private, group in groupby(words, key=lambda word: word["is_private"]):
        own = list(group)
        if is_private:
            yield max(own, key=lambda word: abs(word["strength"])) | {"start": own[0]["start"], "end": own[-1]["end"]}
        else:
            yield from own
