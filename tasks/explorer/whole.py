"""One stored document in full: by each explainer, by each other model, and by sentence."""

from werkzeug.exceptions import NotFound

from saliency_ops.rendering.explanation import MANY_SENTENCES, MANY_WORDS
from saliency_ops.sql import Row
from saliency_ops.tasks.explorer.cards import cards, other_models, same_rows
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.report.excerpts import Asked
from saliency_ops.tasks.report.passages import Place, headings, passages

_MOST_MODELS, _MOST_EXPLAINERS = 4, 6
_WHOLE_TEXT = 2**29  # characters


def stored_document(run: ShownRun, row: int) -> Row:
    if row >= run.plan.row_count or not (found := run.rows("explorer/document", run.shards_of([row]), row=row)):
        raise NotFound("This run has no such document. It may have been forgotten.")
    return found[0]


def by_explainers(run: ShownRun, row: int, chosen: Row | None) -> list[Row]:
    """All that the model read, as sides like those of cards.py. `chosen` is one of the document's `targets`.

    Its explainer comes first. A document that has no scores gets one side without them.
    """
    if chosen is None:
        return _quoted(run, Asked(row), "")
    explainers = sorted(run.explainers, key=lambda each: each != chosen["explainer"])[:_MOST_EXPLAINERS]
    if run.has_images:
        return [side for each in explainers for side in _quoted(run, Asked(row), each)]
    places = [Place(each, chosen["target"], row, side, 0, chosen["entity"]) for each in explainers for side in (0, 1)]
    with run.opened(run.shards_of([row])) as context:
        heading, found = headings(context, [row])[row], passages(context, places, _WHOLE_TEXT)
    sides: list[Row] = []
    for explainer in explainers:
        texts = [found[place] for place in places if place.explainer == explainer and place in found]
        if texts or not sides:
            about = {"run": run, "explainer": explainer, "document": heading, "entity": chosen["entity"]}
            sides.append(about | {"texts": texts, "pictures": {}})
    return sides


def by_other_models(run: ShownRun, row: int, explainer: str, target: str | None) -> list[Row]:
    twins = [(other, own) for other in other_models(run) for own in same_rows(run, other, [row]).values()]
    return [side for other, own in twins[:_MOST_MODELS] for side in _quoted(other, Asked(own, target), explainer)]


def weightiest_sentences(run: ShownRun, row: int, chosen: Row | None, side: Row) -> list[Row]:
    """None unless the document is long, by the library's own rule."""
    if chosen is None or sum(len(text["words"]) for text in side["texts"]) < MANY_WORDS:
        return []
    asked = {"explainer": chosen["explainer"], "target": chosen["target"], "least_count": MANY_SENTENCES}
    return run.rows("explorer/sentences", run.shards_of([row]), row=row, **asked)


def _quoted(run: ShownRun, asked: Asked, explainer: str) -> list[Row]:
    return [side for card in cards([(run, asked)], explainer) for side in card["sides"]]
