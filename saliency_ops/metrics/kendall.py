from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_ops.explainers.options import Choice
from saliency_ops.metrics.registry import QIANG, Case, Result, metric
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Target


@metric("kendall_tau", version=1, paper=QIANG, options={"form": Choice("scores", ("code",))})
def kendall_tau(model: Model, cases: Sequence[Case], form: str) -> list[Result | None]:
    """How alike the explanations of the target and of another class are.

    The authors' code correlates the two lists of positions sorted by score. That is near 0 for any two orders that
    differ much, even for opposite ones, so it is here only to reproduce their table.
    """
    results: list[Result | None] = [None] * len(cases)
    for explain in dict.fromkeys(case.explain for case in cases):
        indices = [index for index, case in enumerate(cases) if case.explain is explain]
        others = explain([cases[i].example for i in indices], [_other(model, cases[i], form) for i in indices])
        for index, other in zip(indices, others, strict=True):
            pair, content = np.stack([cases[index].scores, other]), cases[index].example.content
            if np.isfinite(pair).all():
                results[index] = _tau_b(pair[:, content] if form == "scores" else np.argsort(-pair, kind="stable"))
    return results


def _other(model: Model, case: Case, form: str) -> Target:
    """The likeliest other class; in the authors' code, class 1, or class 0 if that is the target."""
    order = np.argsort(-case.outputs, kind="stable").tolist() if form == "scores" else [1, 0]
    targets = (model.problem.target(model.problem.classes[index]) for index in order)
    return next(target for target in targets if target != case.target)


def _tau_b(pair: NDArray[Any]) -> Result | None:
    """None if either side is all ties."""
    one, other = np.sign(pair[:, :, None] - pair[:, None, :]).astype(np.int64)
    untied = np.count_nonzero(one) * np.count_nonzero(other)
    return Result(float((one * other).sum() / untied**0.5)) if untied else None
