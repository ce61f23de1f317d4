"""What a metric is given and returns, the table of them all, and their specs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from saliency_ops.arrays import Floats
from saliency_ops.errors import InputError, choices
from saliency_ops.explainers.options import Option, Value
from saliency_ops.games import Entry
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Example, Target
from saliency_ops.spelling import expand_options, spell, spelled_name, split_options

QIANG, BARKAN, DEYOUNG = "Qiang et al. 2022", "Barkan et al. 2021", "DeYoung et al. 2020"


@dataclass(frozen=True)
class Case(Entry):
    """One explanation to judge."""

    text: str
    rationale: Sequence[tuple[int, int]] | None  # character spans that people marked
    explain: Callable[[Sequence[Example], Sequence[Target]], list[Floats]]  # the explainer that gave the scores


@dataclass(frozen=True)
class Result:
    """Over documents, a figure is the sum of the values over the sum of the weights, or it scores the predictions."""

    value: float | None = None
    weight: float = 1
    predicted: str | None = None


@dataclass(frozen=True)
class Metric:
    name: str
    version: int  # rises whenever the results would change, so that stored ones are not reused
    run: Callable[..., list[Result | None]]  # None for a case that the metric is not defined on
    options: Mapping[str, Option]
    paper: str
    needs_rationale: bool


@dataclass(frozen=True)
class MetricSpec:
    name: str
    values: tuple[tuple[str, Value], ...]

    @property
    def metric(self) -> Metric:
        return METRICS[self.name]

    def measure(self, model: Model, cases: Sequence[Case]) -> list[Result | None]:
        return self.metric.run(model, cases, **dict(self.values))

    def __str__(self) -> str:
        return spell(self.name, self.values, self.metric.options)


METRICS: dict[str, Metric] = {}

F = TypeVar("F", bound=Callable[..., list[Result | None]])


def metric(
    *names: str, version: int, paper: str, options: Mapping[str, Option], needs_rationale: bool = False
) -> Callable[[F], F]:
    """Register a function of a model, its cases and its options."""

    def register(run: F) -> F:
        METRICS.update({name: Metric(name, version, run, options, paper, needs_rationale) for name in names})
        return run

    return register


def parse_metric(text: str) -> list[MetricSpec]:
    """One spec, or one for each value of an option that lists several."""
    name = spelled_name(text).replace("-", "_")
    if name not in METRICS:
        hint = " The games are always played." if name.endswith("_auc") else ""
        raise InputError(f"Unknown metric {name!r}.{hint} {choices(name, sorted(METRICS))}")
    options = METRICS[name].options
    typed = split_options("metric", text, options)
    return [MetricSpec(name, values) for values in expand_options("metric", text, options, typed, layer_count=0)]
