"""One document in full, by each explainer and model, and beside it the user's own version."""

import re

from flask import g, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.rendering.explanation import MANY_SENTENCES, MANY_WORDS
from saliency_ops.sql import Row
from saliency_ops.tasks.explorer.cards import cards, other_models, same_rows
from saliency_ops.tasks.explorer.rendering import address, page
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.explorer.selection import Selection
from saliency_ops.tasks.report.excerpts import Asked
from saliency_ops.tasks.report.passages import Place, headings, passages

_FIELDS = "text", "pair"  # of an address, with the user's version
_KEPT_ARGUMENTS = "explainer", "target", "entity"
_MOST_MODELS, _MOST_EXPLAINERS, _MOST_CLASSES = 4, 6, 8


def document(run: ShownRun, row: int) -> str:
    explainer = Selection.of({"explainer": request.args.get("explainer", "")}, run).explainer_in(run)
    stored = stored_document(run, row)
    targets = [each for each in stored["targets"] if each["explainer"] == explainer]
    asked = request.args.get("target"), request.args.get("entity", type=int)
    chosen = next((each for each in targets if (each["target"], each["entity"]) == asked), next(iter(targets), None))
    audited, *others = _sides(run, row, [explainer, *(each for each in run.explainers if each != explainer)], chosen)
    for model in other_models(run)[:_MOST_MODELS]:
        for own_row in same_rows(run, model, [row]).values():
            others += [
                side
                for card in cards([(model, Asked(own_row, chosen and chosen["target"]))], explainer)
                for side in card["sides"]
            ]
    texts = _typed(stored)
    audited |= {"probabilities": dict(stored["probabilities"] or {})}
    edited, problem = None, None
    # The audit's model read what a placeholder stands for, so its stored result is no fair match for an edit.
    has_placeholders = any(map(run.redactor.placeholder.search, stored["texts"]))
    if _FIELDS[0] in request.args and not run.has_images:
        try:
            edited = _explained(run, texts, explainer, chosen)
            if has_placeholders:
                anew = _explained(run, stored["texts"], explainer, chosen)
                audited |= anew | {"document": anew["document"] | {"name": stored["doc_id"]}, "is_anew": True}
        except (InputError, RunError) as error:
            problem = str(error)
    return page(
        "document",
        run,
        row=row,
        stored=stored,
        targets=targets,
        chosen=chosen,
        explainer=explainer,
        audited=audited,
        others=others,
        sentences=_sentences(run, row, chosen) if chosen and _word_count(audited) >= MANY_WORDS else [],
        texts=dict(zip(_FIELDS, texts, strict=False)),
        edited=edited,
        problem=problem,
        classes=_largest_classes(audited, edited),
        kept={name: request.args[name] for name in _KEPT_ARGUMENTS if request.args.get(name)},
        is_saved="saved" in request.args,
    )


def without(run: ShownRun, row: int) -> ResponseReturnValue:
    """A word has been clicked away. `word` is its text's number, its start and its end."""
    texts, word = (
        _typed(stored_document(run, row)),
        re.fullmatch(r"([01])-(\d{1,9})-(\d{1,9})", request.args.get("word", "")),
    )
    if not word or int(word[1]) >= len(texts):
        raise InputError("The address names no word of the text.")
    segment, start, end = map(int, word.groups())
    before, after = texts[segment][:start], texts[segment][end:]
    texts[segment] = (before.removesuffix(" ") if not after[:1].isalnum() else before) + after
    texts[segment] = texts[segment] if before else texts[segment].lstrip(" ")
    arguments = {name: request.args.get(name) for name in _KEPT_ARGUMENTS} | dict(zip(_FIELDS, texts, strict=False))
    return redirect(
        address(
            "document",
            run,
            row=row,
            **{name: each or (" " if name in _FIELDS else each) for name, each in arguments.items()},
        ),
        303,
    )


def stored_document(run: ShownRun, row: int) -> Row:
    if row >= run.plan.row_count or not (found := run.rows("explorer/document", run.shards_of([row]), row=row)):
        raise NotFound("This run has no such document. It may have been forgotten.")
    return found[0]


def _typed(stored: Row) -> list[str]:
    """The user's version, or else the stored texts. A browser sends each line break as two characters."""
    pairs = zip(_FIELDS, stored["texts"], strict=False)
    return [re.sub("\r\n?", "\n", request.args[name]) if name in request.args else text for name, text in pairs]


def _sides(run: ShownRun, row: int, explainers: list[str], chosen: Row | None) -> list[Row]:
    """All that the model read, under each explainer's scores."""
    if chosen is None or run.has_images:
        asked = [(run, Asked(row))]
        return [cards(asked, each)[0]["sides"][0] for each in explainers[: _MOST_EXPLAINERS if chosen else 1]]
    places = {
        explainer: [Place(explainer, chosen["target"], row, segment, 0, chosen["entity"]) for segment in (0, 1)]
        for explainer in explainers[:_MOST_EXPLAINERS]
    }
    with run.opened(run.shards_of([row])) as context:
        heading = headings(context, [row])[row]
        found = passages(context, [place for own in places.values() for place in own], reach=2**29)
    about = {
        "run": run,
        "document": heading,
        "target": None,
        "entity": chosen["entity"],
        "pictures": {},
        "beginning": "",
    }
    sides = (
        about | {"explainer": name, "texts": [found[each] for each in own if each in found]}
        for name, own in places.items()
    )
    return [side for side in sides if side["texts"] or side["explainer"] == explainers[0]]


def _word_count(side: Row) -> int:
    return sum(len(text["words"]) for text in side["texts"])


def _sentences(run: ShownRun, row: int, chosen: Row) -> list[Row]:
    asked = {"explainer": chosen["explainer"], "target": chosen["target"], "least_count": MANY_SENTENCES}
    return run.rows("explorer/sentences", run.shards_of([row]), row=row, **asked)


def _explained(run: ShownRun, texts: list[str], explainer: str, chosen: Row | None) -> Row:
    from saliency_ops.tasks.explorer.editing import explain_texts  # it imports torch

    with g.models.lent(run, explainer) as (worker, audit):
        return explain_texts(worker, audit, texts, explainer, chosen)


def _largest_classes(audited: Row, edited: Row | None) -> list[str]:
    before, after = audited["probabilities"], edited["probabilities"] if edited else {}
    largest = sorted(before, key=lambda name: -max(before[name], after.get(name, 0)))[:_MOST_CLASSES]
    return [name for name in before if name in largest]
