"""Metrics that take the top tokens out, or all the others, and ask the model again."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from statistics import fmean

import numpy as np

from saliency_ops.basics.arrays import Bools, Floats, ranks
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.evaluation.metrics.options import Fractions, exactly
from saliency_ops.evaluation.metrics.registry import BARKAN, DEYOUNG, QIANG, Case, Result, metric
from saliency_ops.explainers.options import Choice, Option
from saliency_ops.problems.base import Problem, Removal
from saliency_ops.problems.classes import Classes

_TENTHS = Fractions("0.1+0.2+0.3+0.4+0.5+0.6+0.7+0.8+0.9+1")
_FORM = Choice("paper", ("code",))
_CODE_STEPS, _CODE_LEAST_LENGTH = 9, 10  # form=code: AttCAT's own script takes nine steps, and skips shorter texts


def _removal(default: Removal) -> Choice:
    return Choice(default.value, tuple(each.value for each in Removal if each is not default))


def _has_classes(problem: Problem) -> bool:
    return isinstance(problem.head, Classes)


_ERASER: dict[str, Option] = {"fractions": Fractions("0.01+0.05+0.1+0.2+0.5"), "removal": _removal(Removal.DELETE)}
_GRADSAM: dict[str, Option] = {"fraction": Fractions("0.2", are_averaged=False), "removal": _removal(Removal.MASK)}


@metric(
    "aopc", version=1, paper=QIANG, options={"fractions": _TENTHS, "removal": _removal(Removal.DELETE), "form": _FORM}
)
def aopc(model: Model, cases: Sequence[Case], fractions: str, removal: str, form: str) -> list[list[Result]]:
    """How far the target's probability falls as the top tokens go."""
    removed = [_attcat_steps(case, fractions, form) for case in cases]
    return _mean_change(model, cases, removed, removal, _fall if form == "paper" else lambda p, q: abs(p - q))


@metric(
    "log_odds",
    version=1,
    paper=QIANG,
    options={"fractions": _TENTHS, "removal": _removal(Removal.PAD), "form": _FORM},
    suits=lambda problem: problem.head.has_probabilities,
)
def log_odds(model: Model, cases: Sequence[Case], fractions: str, removal: str, form: str) -> list[list[Result]]:
    """The log of the target's probability without the top tokens, over that with them. It is not a log-odds."""
    removed = [_attcat_steps(case, fractions, form) for case in cases]
    return _mean_change(model, cases, removed, removal, _log_ratio)


@metric("comprehensiveness", version=1, paper=DEYOUNG, options=_ERASER)
def comprehensiveness(model: Model, cases: Sequence[Case], fractions: str, removal: str) -> list[list[Result]]:
    """How far the target's probability falls without the top tokens."""
    return _mean_change(model, cases, [_top(case, fractions, math.ceil) for case in cases], removal, _fall)


@metric("sufficiency", version=1, paper=DEYOUNG, options=_ERASER)
def sufficiency(model: Model, cases: Sequence[Case], fractions: str, removal: str) -> list[list[Result]]:
    """How far the target's probability falls when only the top tokens are left."""
    return _mean_change(model, cases, [_rest(case, fractions) for case in cases], removal, _fall)


@metric("keep_f1", version=1, paper=BARKAN, options=_GRADSAM, suits=_has_classes)
@metric("keep_accuracy", version=1, paper=BARKAN, options=_GRADSAM)
def keep(model: Model, cases: Sequence[Case], fraction: str, removal: str) -> list[list[Result]]:
    """What the model predicts from the top tokens alone."""
    return _predictions(model, cases, [_rest(case, fraction) for case in cases], removal)


@metric("drop_f1", version=1, paper=BARKAN, options=_GRADSAM, suits=_has_classes)
@metric("drop_accuracy", version=1, paper=BARKAN, options=_GRADSAM)
def drop(model: Model, cases: Sequence[Case], fraction: str, removal: str) -> list[list[Result]]:
    """What the model predicts without the top tokens."""
    return _predictions(model, cases, [_top(case, fraction, math.ceil) for case in cases], removal)


def _fall(whole: float, left: float) -> float:
    return whole - left


def _log_ratio(whole: float, left: float) -> float:
    """NaN, which leaves the document out, if a probability is 0, as when an answer's own tokens were deleted."""
    return math.log(left / whole) if left and whole else math.nan


def _top(case: Case, fractions: str, rounded: Callable[[Fraction], int]) -> list[Bools]:
    places, count = ranks(case.scores, case.example.content), int(case.example.content.sum())
    return [places < rounded(share * count) for share in exactly(fractions)]


def _rest(case: Case, fractions: str) -> list[Bools]:
    return [case.example.content & ~top for top in _top(case, fractions, math.ceil)]


def _attcat_steps(case: Case, fractions: str, form: str) -> list[Bools]:
    """The tokens to remove at each step.

    The authors' code ranks the special tokens too, takes ninths, spares the lowest-ranked token and skips short texts.
    """
    if form == "paper":
        return _top(case, fractions, round)
    if (length := len(case.example)) < _CODE_LEAST_LENGTH:
        return []
    places = ranks(case.scores, np.ones(length, dtype=bool))
    counts = [min(round(Fraction(step * length, _CODE_STEPS)), length - 1) for step in range(1, _CODE_STEPS + 1)]
    return [(places < count) & case.example.content for count in counts]


def _outputs(model: Model, cases: Sequence[Case], removed: list[list[Bools]], removal: str) -> list[list[Floats]]:
    """Each case's outputs at each of its steps, or none if one is not finite."""
    pairs = list(zip(cases, removed, strict=True))
    variants = [Variant(case.example, gone, Removal(removal)) for case, steps in pairs for gone in steps if gone.any()]
    scored = iter(finite_outputs(model, variants))
    outputs = [[next(scored) if gone.any() else case.outputs for gone in steps] for case, steps in pairs]
    return [steps if np.isfinite(steps).all() else [] for steps in outputs]


def _mean_change(
    model: Model,
    cases: Sequence[Case],
    removed: list[list[Bools]],
    removal: str,
    change: Callable[[float, float], float],
) -> list[list[Result]]:
    def mean(case: Case, steps: list[Floats]) -> Result:
        whole, *left = (model.problem.head.strength(outputs, case.target) for outputs in [case.outputs, *steps])
        return Result(fmean(change(whole, each) for each in left))

    outputs = _outputs(model, cases, removed, removal)
    return [[mean(case, steps)] if steps else [] for case, steps in zip(cases, outputs, strict=True)]


def _predictions(model: Model, cases: Sequence[Case], removed: list[list[Bools]], removal: str) -> list[list[Result]]:
    return [
        [Result(predicted=model.problem.head.verdict(case.example, each, case.target, case.outputs)) for each in steps]
        for case, steps in zip(cases, _outputs(model, cases, removed, removal), strict=True)
    ]
