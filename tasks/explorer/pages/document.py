"""One document in full, by each explainer and model, and beside it the user's own version."""

import re

from flask import g, redirect, request
from flask.typing import ResponseReturnValue

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.sql import Row
from saliency_ops.tasks.explorer.rendering import address, page
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.explorer.selection import Selection
from saliency_ops.tasks.explorer.whole import by_explainers, by_other_models, stored_document, weightiest_sentences

_FIELDS = "text", "pair"  # of an address, with the user's version
_MOST_CLASSES = 8


def document(run: ShownRun, row: int) -> str:
    explainer = Selection.of({"explainer": request.args.get("explainer", "")}, run).explainer_in(run)
    stored = stored_document(run, row)
    targets = [each for each in stored["targets"] if each["explainer"] == explainer]
    asked = request.args.get("target"), request.args.get("entity", type=int)
    chosen = next((each for each in targets if (each["target"], each["entity"]) == asked), next(iter(targets), None))
    audited, *others = by_explainers(run, row, chosen)
    others += by_other_models(run, row, explainer, chosen["target"] if chosen else None)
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
                audited |= anew | {
                    "document": anew["document"] | {"name": stored["doc_id"], "status": "ok"},
                    "is_anew": True,
                }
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
        sentences=weightiest_sentences(run, row, chosen, audited),
        texts=dict(zip(_FIELDS, texts, strict=False)),
        edited=edited,
        problem=problem,
        classes=_largest_classes(audited, edited),
        kept=_kept(),
        is_saved="saved" in request.args,
    )


def without(run: ShownRun, row: int) -> ResponseReturnValue:
    """A word has been clicked away. `word` is its text's number, its start and its end."""
    texts = _typed(stored_document(run, row))
    word = re.fullmatch(r"([01])-(\d{1,9})-(\d{1,9})", request.args.get("word", ""))
    if not word or int(word[1]) >= len(texts):
        raise InputError("The address names no word of the text.")
    segment, start, end = map(int, word.groups())
    before, after = texts[segment][:start], texts[segment][end:]
    if not after[:1].isalnum():  # one of the spaces around it goes too
        before, after = before.removesuffix(" "), after if before else after.lstrip(" ")
    texts[segment] = before + after or " "  # an address leaves out what is empty
    return redirect(address("document", run, row=row, **_kept(), **dict(zip(_FIELDS, texts, strict=False))), 303)


def _kept() -> dict[str, str]:
    """What is explained, which stays the same through all edits."""
    return {name: request.args[name] for name in ("explainer", "target", "entity") if request.args.get(name)}


def _typed(stored: Row) -> list[str]:
    """The user's version, or else the stored texts. A browser sends each line break as two characters."""
    pairs = zip(_FIELDS, stored["texts"], strict=False)
    return [re.sub("\r\n?", "\n", request.args[name]) if name in request.args else text for name, text in pairs]


def _explained(run: ShownRun, texts: list[str], explainer: str, chosen: Row | None) -> Row:
    from saliency_ops.tasks.explorer.editing import explain_texts  # it imports torch

    with g.models.lent(run, explainer) as (worker, audit):
        return explain_texts(worker, audit, texts, explainer, chosen)


def _largest_classes(audited: Row, edited: Row | None) -> list[str]:
    before, after = audited["probabilities"], edited["probabilities"] if edited else {}
    largest = sorted(before, key=lambda name: -max(before[name], after.get(name, 0)))[:_MOST_CLASSES]
    return [name for name in before if name in largest]
