"""Specs: `name` or `name:key=value,…`, and their canonical form."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers.options import Value
from saliency_ops.explainers.registry import ExplainerDefinition, find_explainer
from saliency_ops.explainers.spelling import expand_options, spell, spelled_name, split_options


@dataclass(frozen=True)
class Spec:
    """An explainer with a value for each of its options. `str` gives the canonical form, which the store keeps."""

    name: str
    values: tuple[tuple[str, Value], ...]  # every option, sorted by key
    layer_count: int = field(compare=False, repr=False)

    @property
    def explainer(self) -> ExplainerDefinition:
        return find_explainer(self.name)

    @property
    def options(self) -> dict[str, Value]:
        return dict(self.values)

    @property
    def needs(self) -> Needs | None:
        return self.explainer.needs(self.options, self.layer_count) if self.explainer.needs else None

    def __str__(self) -> str:
        return spell(self.name, self.values, self.explainer.options)


def split_spec(text: str) -> tuple[ExplainerDefinition, dict[str, str]]:
    """The explainer and its typed options: all that can be checked without the model."""
    explainer = find_explainer(spelled_name(text))
    return explainer, split_options("explainer", text, explainer.options)


def parse_spec(text: str, layer_count: int) -> list[Spec]:
    """One spec, or for `layer=all` one per layer."""
    explainer, typed = split_spec(text)
    combinations = expand_options("explainer", text, explainer.options, typed, layer_count)
    return [Spec(explainer.name, values, layer_count) for values in combinations]


def parse_specs(texts: Iterable[str], layer_count: int) -> list[Spec]:
    return list(dict.fromkeys(spec for text in texts for spec in parse_spec(text, layer_count)))
