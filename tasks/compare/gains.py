"""What one model gains on another in the same rows. In accuracy, a fixed row gains 1 and a broken one -1."""

import math
from dataclasses import dataclass

from saliency_ops.tasks.compare.significance import Z_95, mcnemar


@dataclass(frozen=True)
class Gains:
    count: int
    total: float
    square_sum: float
    are_flips: bool = False  # each is 1, 0 or -1

    @classmethod
    def of_flips(cls, count: int, fixed_count: int, broken_count: int) -> "Gains":
        return cls(count, fixed_count - broken_count, fixed_count + broken_count, are_flips=True)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        return max(0, self.square_sum / self.count - self.mean**2)

    def interval(self) -> tuple[float, float]:
        """The mean's 95% interval. One made-up row of each sign keeps it sound where few differ (Bonett and Price)."""
        mean, error = self._adjusted()
        low, high = mean - Z_95 * error, mean + Z_95 * error
        return (max(low, -1), min(high, 1)) if self.are_flips else (low, high)

    def p_of_loss(self) -> float:
        """One-sided. It is exact for flips."""
        if self.total >= 0:
            return 1.0
        if self.are_flips:
            return mcnemar(round(self.square_sum + self.total) // 2, round(self.square_sum - self.total) // 2) / 2
        mean, error = self._adjusted()
        return math.erfc(-mean / error / math.sqrt(2)) / 2

    def reversed(self) -> "Gains":
        return Gains(self.count, -self.total, self.square_sum, self.are_flips)

    def _adjusted(self) -> tuple[float, float]:
        padded = Gains(self.count + 2, self.total, self.square_sum + 2)
        return padded.mean, math.sqrt(padded.variance / padded.count)
