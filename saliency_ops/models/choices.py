"""What the user decides about a model, because its checkpoint does not say. This module imports no torch."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from saliency_ops.basics.errors import InputError

EVERY_CLASS = ""  # as a key of the thresholds


@dataclass(frozen=True)
class Choices:
    max_length: int | None = None
    long: str = "truncate"
    head: str = "auto"
    thresholds: dict[str, float] = field(default_factory=dict)


def parse_thresholds(typed: Iterable[str]) -> dict[str, float]:
    thresholds = {}
    for each in typed:
        name, _, number = each.rpartition("=")
        try:
            thresholds[name.strip() or EVERY_CLASS] = float(number)
        except ValueError:
            raise InputError(f"Write --threshold as CLASS=NUMBER, or as one number for all, not {each!r}.") from None
    return thresholds
