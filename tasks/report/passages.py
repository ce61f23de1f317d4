"""Corpus text under its scores. A contact detail keeps its colour and loses its letters."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby

from saliency_ops.tasks.masking import MASK, masked
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Content, Html, clipped, shortened, tag
from saliency_ops.tasks.report.queries import Row

_SHADES = 9


@dataclass(frozen=True)
class Place:
    explainer: str
    target: str
    row_index: int
    segment: int
    centre: int


def passages(context: Context, places: Sequence[Place], reach: int, marks_centre: bool = False) -> dict[Place, Html]:
    """The text within `reach` characters of each place."""
    if not places:
        return {}
    found = context.query(
        "report/passages",
        places=[asdict(place) | {"id": index} for index, place in enumerate(places)],
        explainers=sorted({place.explainer for place in places}),
        rows=sorted({place.row_index for place in places}),
        reach=reach,
    )
    return {
        places[row["id"]]: tag("p.passage", _pieces(row, places[row["id"]].centre if marks_centre else -1), dir="auto")
        for row in found.rows
    }


def mask_note(context: Context) -> str:
    return f" {MASK} stands for a contact detail or an account number."


def headings(context: Context, rows: Sequence[int]) -> dict[int, Html]:
    found = context.query("report/headings", rows=sorted(set(rows))).rows if rows else []
    return {row["row_index"]: _heading(row, context.run["head"]) for row in found}


def _pieces(passage: Row, centre: int) -> Iterator[Content]:
    text, first, done = passage["text"], passage["first"], 0
    answer = range(passage["answer_start"] or 0, passage["answer_end"] or 0)
    yield "… " * (first > 0)
    for word in _with_details_joined(passage["words"]):
        start, end = max(word["start"] - first, done), word["end"] - first
        gap, typed, done = text[done:start], text[start:end], end
        yield "\n" if "\n" in gap else " " if gap.isspace() else clipped(gap, 40)
        shown: Content = MASK if word["is_private"] else shortened(typed, 40)
        if shade := round(word["strength"] * _SHADES):
            shown = tag(f"mark.{'f' if shade > 0 else 'a'}{abs(shade)}", shown)
        shown = tag("u", shown) if word["start"] in answer else shown
        yield tag("b", shown) if word["start"] == centre else shown
    yield " …" * passage["goes_on"]


def _with_details_joined(words: list[Row]) -> Iterator[Row]:
    """The words of a contact detail become one, with the colour of the strongest."""
    for is_private, group in groupby(words, key=lambda word: word["is_private"]):
        own = list(group)
        if is_private:
            yield max(own, key=lambda word: abs(word["strength"])) | {"start": own[0]["start"], "end": own[-1]["end"]}
        else:
            yield from own


def _heading(document: Row, head: str) -> Html:
    doc_id, label, predicted = document["doc_id"], document["label"], document["predicted"]
    if head == "question-answering":  # answers are corpus text
        label, predicted = None, "an answer" if predicted else "no answer"
    sureness = "" if document["probability"] is None else f" ({document['probability']:.2f})"
    if document["value"] is not None:
        sureness = f" ({document['value']:.4g})"
    facts = [
        f"predicted {clipped(predicted or 'no class')}{sureness}",
        *([f"labelled {clipped(label)}"] if label and not document["is_correct"] else []),
        *["cut short"] * bool(document["is_truncated"]),
    ]
    verdict = {True: tag("span.badge", "right"), False: tag("span.badge.wrong", "wrong"), None: None}
    return tag(
        "p.heading",
        tag("bdi", clipped(doc_id) if masked(doc_id) == doc_id else f"row_index {document['row_index']}"),
        " · ",
        " · ".join(facts),
        " ",
        verdict[document["is_correct"]],
    )
