"""What the model makes of a text that a person has edited, in the form in which the stored documents are shown."""

from dataclasses import replace

import numpy as np

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.problems.classes import Classes
from saliency_ops.sql import Row
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.worker import Worker
from saliency_ops.tasks.report.passages import shown_words


def explain_texts(worker: Worker, run: Run, texts: list[str], explainer: str, like: Row | None) -> Row:
    """It explains the class, or entity, of `like`, so that the two can be compared. Without one it only predicts."""
    problem, head = worker.model.problem, worker.head
    (example,) = problem.encode([(texts[0], texts[1]) if texts[1:] else texts[0]])
    if not example.has_content or not all(map(str.strip, texts)):
        raise InputError("Nothing is left for the model to read.")
    (outputs,) = finite_outputs(worker.model, [Variant(example)])
    prediction, scores = head.describe(example, outputs), np.zeros(len(example), np.float32)
    span = prediction.span
    if like:
        targets = head.targets_of(like["target"], example, outputs) or [head.target(like["target"], example, outputs)]
        target = min(targets, key=lambda each: abs(getattr(each, "number", 0) - (like["entity"] or 0)))
        if like["foil"] and isinstance(head, Classes):
            target = head.stored_target(replace(target, foil=like["foil"]).key)
        (explained,) = worker.explain([example], [spec := worker.spec(explainer)], [target], run.settings.seed)
        scores, span = explained.scores[spec], getattr(target, "span", span)
    if not (np.isfinite(outputs).all() and np.isfinite(scores).all()):
        raise RunError("The model's outputs or scores for this text are not finite.")
    words = [
        {"segment": word.segment, "start": word.char_start, "end": word.char_end, "is_private": False}
        | {"score": float(scores[word.token_start : word.token_end].sum())}
        for word in problem.inputs.words(example)
    ]
    document = {"predicted": prediction.text, "probability": prediction.probability, "value": prediction.value}
    return {
        "document": document | {"label": None, "is_correct": None, "is_truncated": example.is_truncated},
        "probabilities": dict(zip(head.classes, prediction.probabilities or [], strict=False)),
        "texts": [
            _passage(text, words, segment, span if segment == len(texts) - 1 else None)
            for segment, text in enumerate(texts)
        ],
    }


def _passage(text: str, words: list[Row], segment: int, span: tuple[int, int] | None) -> Row:
    largest = max(abs(word["score"]) for word in words) or 1
    own = [word | {"strength": word["score"] / largest} for word in words if word["segment"] == segment]
    first, last = (own[0]["start"], own[-1]["end"]) if own else (0, 0)
    answer_start, answer_end = span or (None, None)
    passage = {
        "text": text[first:],
        "segment": segment,
        "first": first,
        "words": own,
        "answer_start": answer_start,
        "answer_end": answer_end,
    }
    return passage | {"words": list(shown_words(passage)), "goes_on": bool(text[last:].strip())}
