"""What a metric is given and returns, the table of them all, and their specs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.engine.model import Model
from saliency_ops.evaluation.games import Entry, Step
from saliency_ops.explainers.options import Option, Value
from saliency_ops.explainers.spelling import expand_options, spell, spelled_name, split_options
from saliency_ops.problems.base import Example, Gold, Problem, Target
from saliency_ops.problems.images import Images

QIANG, BARKAN, DEYOUNG, CHEFER = "Qiang et al. 2022", "Barkan et al. 2021", "DeYoung et al. 2020", "Chefer et al. 2021"


@dataclass(frozen=True)
class Case(Entry):
    """One explanation to judge."""

    explain: Callable[[Sequence[Example], Sequence[Target]], list[Floats]]  # the explainer that gave the scores
    rationale: Sequence[tuple[int, int]] | None = None  # character spans of the first text that people marked
    gold: Gold | None = None
    mask: NDArray[np.uint8] | None = None  # (height, width) an image's foreground, in the levels of `pictures`


@dataclass(frozen=True)
class Result:
    """One document's part in a metric.

    The corpus's figure is the sum of the values over the sum of the weights. Accuracy and F1 use `predicted` instead.
    """

    value: float | None = None
    weight: float = 1
    predicted: str | None = None
    part: str | None = None  # where a figure is the mean of several such ratios


Run = Callable[..., Sequence[Sequence[Result | Step]]]  # for each case; none where the metric is not defined


@dataclass(frozen=True)
class Metric:
    name: str
    version: int  # rises whenever the results would change, so that stored ones are not reused
    run: Run
    options: Mapping[str, Option]
    paper: str
    suits: Callable[[Problem], bool]
    needs: str | None  # the column without which it is not defined: rationale, mask or label
    is_game: bool  # it gives the steps of a curve, and is the area under that


@dataclass(frozen=True)
class MetricSpec:
    name: str
    values: tuple[tuple[str, Value], ...]

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    def compute(self, model: Model, cases: Sequence[Case]) -> Sequence[Sequence[Result | Step]]:
        return self.metric.run(model, cases, **dict(self.values))

    def __str__(self) -> str:
        return spell(self.name, self.values, self.metric.options)


METRICS: dict[str, Metric] = {}

F = TypeVar("F", bound=Run)


def metric(
    name: str,
    version: int,
    paper: str,
    options: Mapping[str, Option] | None = None,
    suits: Callable[[Problem], bool] = lambda _: True,
    needs: str | None = None,
    is_game: bool = False,
) -> Callable[[F], F]:
    """Register a function of a model, its cases and its options."""

    def register(run: F) -> F:
        METRICS[name] = Metric(name, version, run, options or {}, paper, suits, needs, is_game)
        return run

    return register


def is_image(problem: Problem) -> bool:
    return isinstance(problem.inputs, Images)


def explained_again(cases: Sequence[Case], targets: Sequence[Target]) -> list[Floats]:
    """Each case's scores for another target, from its own explainer."""
    scores: dict[int, Floats] = {}
    for explain in dict.fromkeys(case.explain for case in cases):
        indices = [index for index, case in enumerate(cases) if case.explain is explain]
        found = explain([cases[index].example for index in indices], [targets[index] for index in indices])
        scores.update(zip(indices, found, strict=True))
    return [scores[index] for index in range(len(cases))]


def parse_metric(text: str) -> list[MetricSpec]:
    """One spec, or one for each value of an option that lists several."""
    name = spelled_name(text).replace("-", "_")
    if name not in METRICS:
        hint = " The games are always played." if name in ("hiding_auc", "revealing_auc") else ""
        raise InputError(f"Unknown metric {name!r}.{hint} {choices(name, sorted(METRICS))}")
    options = METRICS[name].options
    typed = split_options("metric", text, options)
    return [MetricSpec(name, values) for values in expand_options("metric", text, options, typed, layer_count=0)]
