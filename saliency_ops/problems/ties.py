"""How close a prediction is to a tie with another, which tells whether rounding could have changed it."""

import math

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.problems.answers import NO_ANSWER, Answers
from saliency_ops.problems.base import ABSENT, Example, Head
from saliency_ops.problems.classes import SingleLabel, Thresholded
from saliency_ops.problems.entities import Entities


def leeway(head: Head, example: Example, outputs: Floats) -> float:
    """How far every output can move, either way, with no change to the prediction. It is 0 where that is unknown.

    This holds for a long text too, since merging its windows' outputs never magnifies their errors.
    """
    if isinstance(head, SingleLabel) and len(outputs) > 1:
        second, first = np.sort(outputs)[-2:]
        return float(first - second) / 2
    if isinstance(head, Thresholded):
        levels = [_logit(each) if head.has_probabilities else each for each in head.thresholds.values()]
        return float(np.abs(outputs - np.array(levels)).min())
    if isinstance(head, Answers) and not example.windows:  # merged outputs do not show how near another window came
        return _answers_lead(head, example, outputs) / 4  # two spans, of two logits each
    if isinstance(head, Entities) and len(head.tags) > 1:
        seconds, firsts = np.sort(outputs[head.word_starts(example)])[:, -2:].T
        return float((firsts - seconds).min()) / 2
    return 0


def _logit(probability: float) -> float:
    if not 0 < probability < 1:
        return math.copysign(math.inf, probability - 0.5)
    return math.log(probability / (1 - probability))


def _answers_lead(head: Answers, example: Example, outputs: Floats) -> float:
    def best_sum(logits: Floats) -> float:
        return float(logits[head.target("answer", example, logits).index, (0, 1)].sum())

    best, no_answer = best_sum(outputs), float(outputs[NO_ANSWER.index, (0, 1)].sum())
    if no_answer > best:
        return no_answer - best
    rivals = [no_answer]
    for side, position in enumerate(head.target("answer", example, outputs).index):
        barred = outputs.copy()  # any other span has another start or another end
        barred[position, side] = ABSENT
        rivals.append(best_sum(barred))
    return best - max(rivals)
