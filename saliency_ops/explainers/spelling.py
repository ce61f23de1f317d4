"""The grammar that explainers and metrics share: `name` or `name:key=value,…`."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import TYPE_CHECKING

from saliency_ops.basics.errors import InputError, choices

if TYPE_CHECKING:
    from saliency_ops.explainers.options import Option, Value


def spelled_name(text: str) -> str:
    return text.partition(":")[0].strip()


def split_options(kind: str, text: str, options: Mapping[str, "Option"]) -> dict[str, str]:
    """The options as typed. `kind` is what the text is a spec of, for messages."""
    name, rest, typed = spelled_name(text), text.partition(":")[2].strip(), dict[str, str]()
    for item in rest.split(",") if rest else []:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(f"In the {kind} {text!r}, write {item!r} as key=value.")
        if not options:
            raise InputError(f"{name} takes no options.")
        if key not in options:
            raise InputError(f"{name} has no option {key!r}. {choices(key, options)}")
        if key in typed:
            raise InputError(f"The {kind} {text!r} sets {key} twice.")
        typed[key] = value
    return typed


def expand_options(
    kind: str, text: str, options: Mapping[str, "Option"], typed: Mapping[str, str], layer_count: int
) -> list[tuple[tuple[str, "Value"], ...]]:
    """Every combination of values that the typed options stand for, each sorted by key."""
    alternatives = []
    for key, option in sorted(options.items()):
        try:
            alternatives.append([(key, value) for value in option.parse(typed.get(key), layer_count)])
        except ValueError as valid:
            raise InputError(f"In the {kind} {text!r}, {key} must be {valid}.") from None
    return list(product(*alternatives))


def spell(name: str, values: Iterable[tuple[str, "Value"]], options: Mapping[str, "Option"]) -> str:
    """The canonical form: only the options that are not at their default."""
    stated = [f"{key}={value}" for key, value in values if value != options[key].default]
    return f"{name}:{','.join(stated)}" if stated else name
