"""Contenders that take turns on the same cores, and the ratios of their times."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rounds:
    """One figure a round."""

    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __truediv__(self, other: "Rounds") -> "Rounds":
        return Rounds([mine / theirs for mine, theirs in zip(self.values, other.values, strict=True)])

    def __mul__(self, factor: float) -> "Rounds":
        return Rounds([value * factor for value in self.values])

    def __str__(self) -> str:
        return f"{self.median:.2f}× ({min(self.values):.2f} to {max(self.values):.2f})"


def race(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, Rounds]:
    """Each one's seconds. None always goes first, and a call must not return before its device has finished."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(rounds):
        for name in reversed(seconds) if turn % 2 else seconds:
            start = time.perf_counter()
            contenders[name]()
            seconds[name].append(time.perf_counter() - start)
    return {name: Rounds(values) for name, values in seconds.items()}
