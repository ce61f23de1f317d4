"""Rehearse the metrics on one small input, so that one that cannot run is refused before the real work."""

from collections.abc import Sequence

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.model import Model
from saliency_ops.evaluation.metrics.registry import METRICS, MetricSpec
from saliency_ops.explainers.rehearsal import obstacle, probe
from saliency_ops.problems.base import Removal


def rehearse_metrics(model: Model, specs: Sequence[MetricSpec]) -> None:
    example, problem = probe(model), model.problem
    for spec in specs:
        if not spec.metric.suits(problem):
            suitable = ", ".join(sorted(name for name, each in METRICS.items() if each.suits(problem)))
            what = f"a {problem.head.kind} model of {'images' if example.patch_grid else 'text'}"
            raise InputError(f"{spec.name} does not apply to {model.checkpoint.name}, {what}. These do: {suitable}.")
        removal = Removal(dict(spec.values).get("removal", "hide"))
        if cause := obstacle(lambda: problem.inputs.overwritten(example, example.content, removal)):  # noqa: B023
            raise InputError(f"{spec} cannot run on {model.checkpoint.name}. {cause}")
