"""The metric for question answering: whether the highest scores fall on the gold answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from saliency_ops.basics.arrays import ranks
from saliency_ops.engine.model import Model
from saliency_ops.evaluation.metrics.options import Counts
from saliency_ops.evaluation.metrics.registry import QIANG, Case, Result, explained_again, metric
from saliency_ops.explainers.options import Choice
from saliency_ops.problems.answers import Answers, gold_span


@metric(
    "precision_at_k",
    version=1,
    paper=QIANG,
    options={"k": Counts(20), "scores": Choice("signed", ("absolute",))},
    suits=lambda problem: isinstance(problem.head, Answers),
    needs="label",
)
def precision_at_k(model: Model, cases: Sequence[Case], k: int, scores: str) -> list[list[Result]]:
    """How many of the gold answer's tokens are among the top k of the whole input. Despite its name, it is a count.

    `absolute` explains the start and the end apart and adds their absolute values, as the paper does on SQuAD 2.
    """
    answerable = [case for case in cases if case.gold and case.gold.span]
    found = [case.scores for case in answerable]
    if scores == "absolute":
        starts, ends = (
            explained_again(answerable, [replace(case.target, name=side) for case in answerable])
            for side in ("start", "end")
        )
        found = [np.abs(start) + np.abs(end) for start, end in zip(starts, ends, strict=True)]
    counts = {}
    for case, each in zip(answerable, found, strict=True):
        assert case.gold is not None
        first, last = gold_span(case.gold, case.example)
        counts[id(case)] = int((ranks(each, np.ones(len(each), bool))[first : last + 1] < k).sum())
    return [[Result(counts[id(case)])] if id(case) in counts else [] for case in cases]
