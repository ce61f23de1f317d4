"""Documents that are quoted as evidence, for the macro `excerpt` of templates/documents.html."""

from collections.abc import Sequence
from typing import NamedTuple

from saliency_ops.sql import Row
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.passages import Place, headings, passages
from saliency_ops.tasks.report.text import LONGEST_DETAIL, clipped, shortened

_REACH = 160  # characters
_MOST_WORDS = 3


class Asked(NamedTuple):
    row_index: int
    wanted: str | None = None  # the class to show its scores for, if it has them
    cue: str | None = None  # the words to centre a long text on


def excerpts(context: Context, asked: Sequence[Asked]) -> dict[Asked, Row]:
    """Each document's heading, its passages under their scores, and the words that speak most for the class.

    A document without scores has its `beginning` instead. The report of a run whose tokens were pruned quotes
    nothing.
    """
    if not asked or not (context.has_tokens or context.shows_details):
        return {}
    documents = headings(context, [each.row_index for each in asked])
    found: dict[Asked, Row] = {
        each: {"document": documents[each.row_index], "target": None, "entity": None, "foil": None}
        | {"texts": [], "words": [], "beginning": ""}
        for each in asked
        if each.row_index in documents
    }
    if found and context.has_words:
        _add_passages(context, found)
    if bare := {each.row_index for each, excerpt in found.items() if not excerpt["texts"]}:
        rows = context.query("report/beginnings", rows=sorted(bare), length=2 * _REACH + LONGEST_DETAIL).rows
        cut = shortened if context.shows_details else clipped
        beginnings = {row["row_index"]: cut(row["text"], 2 * _REACH) for row in rows}
        for each, excerpt in found.items():
            excerpt["beginning"] = beginnings.get(each.row_index, "")
    return found


def _add_passages(context: Context, found: dict[Asked, Row]) -> None:
    explainer, asked = context.explainers[0], list(found)
    numbered = [each._asdict() | {"id": number} for number, each in enumerate(asked)]
    rows = sorted({each.row_index for each in asked})
    chosen = context.query("report/excerpts", explainer=explainer, asked=numbered, rows=rows).rows
    places = [
        Place(explainer, row["target"], row["row_index"], row["segment"], row["centre"], row["entity"])
        for row in chosen
    ]
    texts = passages(context, list(dict.fromkeys(places)), _REACH)
    for row, place in zip(chosen, places, strict=True):
        excerpt = found[asked[row["id"]]]
        excerpt |= {name: row[name] for name in ("target", "entity", "foil")}
        excerpt["texts"].append(texts[place])
        excerpt["words"] = list(dict.fromkeys(excerpt["words"] + row["words"]))[:_MOST_WORDS]
