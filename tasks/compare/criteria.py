import math
from dataclasses import dataclass

from saliency_ops.basics.errors import InputError

BASELINE_WINDOWS = 7  # a week of days, so that a baseline has every weekday


@dataclass(frozen=True)
class Criteria:
    """What counts as drift, and how much of it is listed."""

    alpha: float = 0.01  # the chance of any finding at all where nothing changed
    min_effect: float = 0.05  # in standard deviations per document
    min_docs: int = 5
    top: int = 10

    def __post_init__(self) -> None:
        for flag, value, is_valid, rule in [
            ("--alpha", self.alpha, 0 < self.alpha < 1, "above 0 and below 1"),
            ("--min-effect", self.min_effect, 0 <= self.min_effect < math.inf, "0 or more"),
            ("--min-docs", self.min_docs, 1 <= self.min_docs <= 10**9, "from 1 to a billion"),
            ("--top", self.top, 1 <= self.top <= 10**9, "from 1 to a billion"),
        ]:
            if not is_valid:
                raise InputError(f"{flag} cannot be {value}: it must be {rule}.")
