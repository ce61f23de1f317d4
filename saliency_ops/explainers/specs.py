"""Specs: `name` or `name:key=value,…`, and their canonical form."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product

from saliency_ops.engine.trace import Needs
from saliency_ops.errors import InputError, choices
from saliency_ops.explainers.options import Value
from saliency_ops.explainers.registry import Method, find_method


@dataclass(frozen=True)
class Spec:
    name: str
    values: tuple[tuple[str, Value], ...]  # every option, sorted by key
    layer_count: int = field(compare=False, repr=False)

    @property
    def method(self) -> Method:
        return find_method(self.name)

    @property
    def options(self) -> dict[str, Value]:
        return dict(self.values)

    @property
    def needs(self) -> Needs | None:
        return self.method.needs(self.options, self.layer_count) if self.method.needs else None

    def __str__(self) -> str:
        stated = [f"{key}={value}" for key, value in self.values if value != self.method.options[key].default]
        return f"{self.name}:{','.join(stated)}" if stated else self.name


def split_spec(text: str) -> tuple[Method, dict[str, str]]:
    """The method and its typed options: all that can be checked without the model."""
    name, _, rest = (part.strip() for part in text.partition(":"))
    method = find_method(name)
    typed: dict[str, str] = {}
    for item in rest.split(",") if rest else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"In the explainer {text!r}, write {item!r} as key=value.")
        if not method.options:
            raise InputError(f"{name} takes no options.")
        if key not in method.options:
            raise InputError(f"{name} has no option {key!r}. {choices(key, method.options)}")
        if key in typed:
            raise InputError(f"The explainer {text!r} sets {key} twice.")
        typed[key] = value
    return method, typed


def parse_spec(text: str, layer_count: int) -> list[Spec]:
    """One spec, or for `layer=all` one per layer."""
    method, typed = split_spec(text)
    alternatives = []
    for key, option in sorted(method.options.items()):
        try:
            alternatives.append([(key, value) for value in option.parse(typed.get(key), layer_count)])
        except ValueError as valid:
            raise InputError(f"In the explainer {text!r}, {key} must be {valid}.") from None
    return [Spec(method.name, values, layer_count) for values in product(*alternatives)]


def parse_specs(texts: Iterable[str], layer_count: int) -> list[Spec]:
    return list(dict.fromkeys(spec for text in texts for spec in parse_spec(text, layer_count)))
