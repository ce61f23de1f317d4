"""The learned explainer: the scores of `gates`, estimated from the prediction's own forward pass."""

from dataclasses import replace

import numpy as np
import torch

from saliency_ops.basics.arrays import pad
from saliency_ops.basics.errors import InputError
from saliency_ops.explainers.gates import gates, log_odds
from saliency_ops.explainers.registry import EXPLAINERS, Attribution, Batch, explainer
from saliency_ops.explainers.student import directions_of, states_of, student_needs
from saliency_ops.explainers.totals import summing_to
from saliency_ops.problems.base import Problem
from saliency_ops.problems.classes import Classes
from saliency_ops.problems.composed import Composed
from saliency_ops.problems.plain_words import PlainWords
from saliency_ops.problems.texts import Texts

LEARNED, TEACHER = "learned", "gates"
BY_TEACHER = "by_teacher"  # the diagnostic that marks the documents which the teacher explained


def can_be_learned(problem: Problem) -> bool:
    is_read_once = not isinstance(problem.inputs, Composed | PlainWords)
    return isinstance(problem.inputs, Texts) and is_read_once and isinstance(problem.head, Classes)


@explainer(
    LEARNED,
    version=1,  # it rises with the teacher's too
    paper="ours",
    cost="the prediction's own pass, once it is fitted",
    needs=lambda _, layer_count: student_needs(layer_count),
)
def learned(batch: Batch) -> Attribution:
    """A student's estimate of the scores of `gates`, with the same sum. Where there is no student, `gates` itself."""
    engine, student, trace = batch.engine, batch.student, batch.trace
    if not can_be_learned(engine.problem):
        raise InputError(
            "It learns from text classifiers that read a row once, and not from images, answers or entities."
        )
    if student is None:
        defaults = {key: option.default for key, option in EXPLAINERS[TEACHER].options.items()}
        taught = gates(replace(batch, outputs=trace.outputs), **defaults)  # type: ignore[arg-type]
        return replace(taught, diagnostics={BY_TEACHER: torch.ones(len(batch.examples))})

    head = engine.problem.head
    directions = directions_of(head, trace.outputs, batch.targets).to(engine.device)
    with torch.no_grad():
        marks = student.network(states_of(trace, engine.layer_count), trace.grid.visible, directions)
    estimates = (marks * marks.abs()).double().cpu().numpy()
    wholes = log_odds(head, trace.outputs, batch.targets)
    empties = log_odds(head, student.empty_outputs(engine, batch.examples), batch.targets)
    rows = []
    for example, estimate, total in zip(batch.examples, estimates, wholes - empties, strict=True):
        scores, content = np.zeros(len(example)), example.content
        shares = estimate[: len(example)][content]
        size = max(student.usual_size, abs(total))
        scores[content] = summing_to(shares * size / (np.abs(shares).sum() or 1), total)
        rows.append(scores)
    return Attribution(torch.from_numpy(pad(rows)))
