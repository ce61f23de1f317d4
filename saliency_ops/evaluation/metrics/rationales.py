"""Agreement with the spans that people marked, as in ERASER.

As there, a word is what white space separates. Its score is the largest of its tokens'.
"""

import re
from collections.abc import Sequence

import numpy as np

from saliency_ops.basics.arrays import Bools, Floats, ranks
from saliency_ops.engine.model import Model
from saliency_ops.evaluation.metrics.options import Counts
from saliency_ops.evaluation.metrics.registry import DEYOUNG, Case, Result, is_image, metric
from saliency_ops.explainers.options import Choice
from saliency_ops.problems.base import Problem


def _is_text(problem: Problem) -> bool:
    return not is_image(problem)


@metric(
    "token_f1",
    version=1,
    paper=DEYOUNG,
    options={"k": Counts(10), "average": Choice("macro", ("micro",))},
    suits=_is_text,
    needs="rationale",
)
def token_f1(model: Model, cases: Sequence[Case], k: int, average: str) -> list[list[Result]]:
    """F1 of the top k words, with negative scores as 0. Marked words past the cut count against recall."""

    def f1(scores: Floats, is_marked: Bools) -> Result:
        is_read = np.isfinite(scores)
        is_top = is_read & (ranks(np.maximum(scores, 0), is_read) < k)
        hits, total = 2 * int((is_top & is_marked).sum()), int(is_top.sum() + is_marked.sum())
        return Result(hits / total) if average == "macro" else Result(hits, weight=total)

    return [[f1(*words)] if (words := _words(case)) else [] for case in cases]


@metric("auprc", version=1, paper=DEYOUNG, suits=_is_text, needs="rationale")
def auprc(model: Model, cases: Sequence[Case]) -> list[list[Result]]:
    """The trapezoid area under the precision-recall curve. Words past the cut tie for last place."""

    def area(scores: Floats, is_marked: Bools) -> Result:
        _, level, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
        hits = np.bincount(level, is_marked).cumsum()
        precision, recall = np.append(1, hits / sizes.cumsum()), np.append(0, hits / hits[-1])
        return Result(float(np.diff(recall) @ (precision[1:] + precision[:-1]) / 2))

    return [[area(*words)] if (words := _words(case)) else [] for case in cases]


def _words(case: Case) -> tuple[Floats, Bools] | None:
    """Each word's score, -inf if the model did not read it, and whether it is marked. None if no word is."""
    assert case.example.offsets is not None
    starts, ends = np.array([match.span() for match in re.finditer(r"\S+", case.example.texts[0])]).T

    def touched(start: int, end: int) -> slice:
        return slice(np.searchsorted(ends, start, "right"), np.searchsorted(starts, end) if start < end else 0)

    scores, is_marked = np.full(len(starts), -np.inf, np.float32), np.zeros(len(starts), bool)
    for start, end in case.rationale or []:
        is_marked[touched(start, end)] = True
    for position in np.flatnonzero(case.example.content & (case.example.segments == 0)):
        words = touched(*case.example.offsets[position])
        scores[words] = np.maximum(scores[words], case.scores[position])
    return (scores, is_marked) if is_marked.any() else None
