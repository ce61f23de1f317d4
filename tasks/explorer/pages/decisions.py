"""What has been decided about a run, and the forms' targets."""

import math

from flask import redirect, request
from flask.typing import ResponseReturnValue

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.spans import finds_spans
from saliency_ops.tasks.explorer.deciding import decide_on_cue, decide_on_label
from saliency_ops.tasks.explorer.rendering import address, page
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.explorer.whole import stored_document
from saliency_ops.tasks.store.decisions import acceptances


def decisions(run: ShownRun) -> str:
    accepted = sorted(acceptances(run.shelf.store, run.facts).values(), key=lambda each: each.decided_at, reverse=True)
    if run.shelf.is_erasing:  # a cue may be the words of a document that is being forgotten
        accepted = [each for each in accepted if run.tested(each.cue)]
    return page("decisions", run, accepted=accepted, verdict=run.verdict, labels=run.rows("explorer/labels"))


def decide_cue(run: ShownRun) -> ResponseReturnValue:
    decide_on_cue(run, request.form["cue"], is_fair="accept" in request.form)
    return redirect(address("decisions", run), 303)


def decide_label(run: ShownRun, row: int) -> ResponseReturnValue:
    """The form names classes by their index, which no browser can respell."""
    stored_document(run, row)
    head, classes = run.facts.head, run.facts.classes
    names = [name for index, name in enumerate(classes) if str(index) in request.form.getlist("class")]
    value = request.form.get("value", type=float)
    if finds_spans(head) or (head == "regression" and len(classes) > 2):
        raise InputError("This kind of label cannot be corrected here.")
    if head == "regression" and (value is None or not math.isfinite(value)):
        raise InputError("The label must be a number.")
    if head not in ("regression", "multi-label") and len(names) != 1:
        raise InputError("Choose one class as the label.")
    decide_on_label(run, row, *(([], value) if head == "regression" else (names, None)))
    return redirect(address("document", run, row=row, saved=1), 303)
