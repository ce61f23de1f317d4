"""The candidate's accuracy beside the current model's, on the same rows."""

import math
from dataclasses import dataclass
from typing import Literal

from saliency_ops.tasks.compare.gains import Gains
from saliency_ops.tasks.compare.significance import Z_95

State = Literal["passed", "failed", "undecided", "untested"]
_ALPHA = 0.025  # one side of the 95% interval
_Z_OF_POWER = 0.8416  # the rows that are asked for settle it four times in five


@dataclass(frozen=True)
class Accuracy:
    """A row of sql/gate/totals.sql. For a regression, `current` and `candidate` are mean absolute errors."""

    row_count: int
    changed_count: int
    most_changed_share: float | None  # the upper end of its interval
    labelled_count: int
    current: float | None
    candidate: float | None
    fixed_count: int
    broken_count: int
    gain_sum: float
    square_sum: float
    tolerance: float
    is_regression: bool
    is_same_model: bool

    @property
    def gains(self) -> Gains:
        return Gains(self.labelled_count, self.gain_sum, self.square_sum, are_flips=not self.is_regression)

    @property
    def state(self) -> State:
        if self.labelled_count and self.gains.mean < -self.tolerance and self.gains.p_of_loss() <= _ALPHA:
            return "failed"
        return "passed" if self.is_same_model or self.is_within_tolerance or self.hardly_changes else "undecided"

    @property
    def is_within_tolerance(self) -> bool:
        return self.labelled_count > 0 and self.gains.interval()[0] >= -self.tolerance

    @property
    def hardly_changes(self) -> bool:
        """No more rows can be broken than are changed, and that takes no labels to see."""
        return not self.is_regression and (self.most_changed_share or 1) <= self.tolerance

    @property
    def needed_count(self) -> int | None:
        """The labelled rows that would tell, if the models go on differing as they do here."""
        if self.labelled_count:
            gain, variance = self.gains.mean, self.gains.variance
        elif self.row_count and not self.is_regression:
            gain, variance = 0, self.changed_count / self.row_count
        else:
            return None
        # A loss of just the tolerance would take rows without end, and a loss near it is hardly measured yet.
        distance = -gain if gain < -self.tolerance else max(gain + self.tolerance, self.tolerance / 2)
        # The n at which the variance of the mean, (variance * n + 2) / n² as in `Gains.interval`, is small enough.
        most = (distance / (Z_95 + _Z_OF_POWER)) ** 2
        count = max((variance + math.sqrt(variance**2 + 8 * most)) / (2 * most), 1.5 * self.labelled_count)
        step = 10 ** max(0, len(str(math.ceil(count))) - 2)
        return int(math.ceil(count / step) * step)
