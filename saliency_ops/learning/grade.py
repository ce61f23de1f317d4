"""Whether a student hides nearly as well as its teacher. This needs no torch."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

LEAST_EXAMINED = 8
PREDICTIONS, LOG_ODDS = "predictions", "log-odds"

_LOST_SHARE = 0.25  # of the teacher's lead over a random order, at most
_LEAST_ALLOWED = 0.02  # for texts of a token or two, on which even the teacher has no lead
# Hiding seldom overturns the class of the empty text. Where most texts have that class, any student would pass.
_LEAST_LEAD = 0.1
_Z_95 = 1.96


@dataclass(frozen=True)
class Areas:
    """One document's areas under the hiding game's curves."""

    basis: str  # a curve is whether the target is still predicted, or its log-odds between the lowest and the highest
    student_area: float
    teacher_area: float
    random_area: float


@dataclass(frozen=True)
class Grade:
    """A student's exam, as means over its documents. A lower area is better."""

    lesson_count: int
    doc_count: int
    basis: str
    student_area: float
    teacher_area: float
    random_area: float
    gap_margin: float  # half the width of the gap's 95% interval

    @classmethod
    def of(cls, lesson_count: int, areas: Sequence[Areas]) -> "Grade | None":
        """None if there are too few documents."""
        held, odds = ([each for each in areas if each.basis == basis] for basis in (PREDICTIONS, LOG_ODDS))
        if len(held) < LEAST_EXAMINED:
            return None
        own = held if statistics.fmean(each.random_area - each.teacher_area for each in held) >= _LEAST_LEAD else odds
        deviation = statistics.pstdev(each.student_area - each.teacher_area for each in own)
        return cls(
            lesson_count,
            doc_count=len(own),
            basis=own[0].basis,
            student_area=statistics.fmean(each.student_area for each in own),
            teacher_area=statistics.fmean(each.teacher_area for each in own),
            random_area=statistics.fmean(each.random_area for each in own),
            gap_margin=_Z_95 * deviation / math.sqrt(len(own)),
        )

    @property
    def gap(self) -> float:
        return self.student_area - self.teacher_area

    @property
    def allowed_gap(self) -> float:
        return max(_LOST_SHARE * (self.random_area - self.teacher_area), _LEAST_ALLOWED)

    @property
    def has_passed(self) -> bool:
        return self.gap <= self.allowed_gap

    def __str__(self) -> str:
        return (
            f"on {self.doc_count:,} held-out documents, a student of {self.lesson_count:,} lessons has a hiding area"
            f"{' in log-odds' if self.basis == LOG_ODDS else ''} of {self.student_area:.2f}, against"
            f" {self.teacher_area:.2f} for gates and {self.random_area:.2f} for a random order"
        )
