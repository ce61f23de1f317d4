"""What the user decides about a model, because its checkpoint does not say. This module imports no torch."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from saliency_ops.basics.errors import InputError

EVERY_CLASS = ""  # as a key of the thresholds
RUNNER_UP = "runner-up"  # as a foil: for each document, the likeliest class other than the target


@dataclass(frozen=True)
class Choices:
    max_length: int | None = None
    long: str = "truncate"
    head: str = "auto"
    thresholds: dict[str, float] = field(default_factory=dict)
    classes: tuple[str, ...] = ()
    prompt: str | None = None
    foil: str | None = None

    def check_classes(self) -> None:
        for index, name in enumerate(self.classes):
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"A class needs a name, and {name!r} is none.")
            if name in self.classes[:index]:
                raise InputError(f"The class {name!r} is named twice.")
        if len(self.classes) == 1 and "," in self.classes[0]:
            raise InputError(
                f"{self.classes[0]!r} would be one class. Name each apart, as in --class spam --class ham."
            )


def parse_thresholds(typed: Iterable[str]) -> dict[str, float]:
    thresholds = {}
    for each in typed:
        name, _, number = each.rpartition("=")
        try:
            thresholds[name.strip() or EVERY_CLASS] = float(number)
        except ValueError:
            raise InputError(f"Write --threshold as CLASS=NUMBER, or as one number for all, not {each!r}.") from None
    return thresholds
