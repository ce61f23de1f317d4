"""Kendall's tau, which tells whether an explainer gives different classes different explanations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_ops.engine.model import Model
from saliency_ops.evaluation.metrics.registry import QIANG, Case, Result, explained_again, metric
from saliency_ops.explainers.options import Choice
from saliency_ops.problems.base import Target
from saliency_ops.problems.classes import Classes


@metric(
    "kendall_tau",
    version=1,
    paper=QIANG,
    options={"form": Choice("scores", ("code",))},
    suits=lambda problem: isinstance(problem.head, Classes),
)
def kendall_tau(model: Model, cases: Sequence[Case], form: str) -> list[list[Result]]:
    """How alike the explanations of the target and of another class are.

    The authors' code correlates the two lists of positions sorted by score. That is near 0 for any two orders that
    differ much, even for opposite ones, so it is here only to reproduce their table.
    """
    results = []
    head = model.problem.head
    others = explained_again(cases, [head.contrasted(_other(model, case, form), case.outputs) for case in cases])
    for case, other in zip(cases, others, strict=True):
        pair = np.stack([case.scores, other])
        compared = pair[:, case.example.content] if form == "scores" else np.argsort(-pair, kind="stable")
        results.append(_tau_b(*compared) if np.isfinite(pair).all() else [])
    return results


def _other(model: Model, case: Case, form: str) -> Target:
    """The likeliest other class; in the authors' code, class 1, or class 0 if that is the target."""
    head = model.problem.head
    assert isinstance(head, Classes)
    targets = list(head.targets.values())
    if form == "code":
        return targets[0] if case.target.name == targets[1].name else targets[1]
    others = (target for target in targets if target.name != case.target.name)
    return max(others, key=lambda target: target.sign * case.outputs[target.index])


def _tau_b(one: NDArray[Any], other: NDArray[Any]) -> list[Result]:
    """There is no result if either side is all ties."""
    from scipy.stats import kendalltau  # it takes a second to import, and no other metric needs SciPy

    if len(np.unique(one)) < 2 or len(np.unique(other)) < 2:
        return []
    return [Result(float(kendalltau(one, other).statistic))]
