"""Whether a student hides nearly as well as its teacher. This needs no torch."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

_LOST_SHARE = 0.25  # of the teacher's lead over a random order, at most
_LEAST_ALLOWED = 0.02  # where hiding changes few predictions, even the teacher has no lead
_Z_95 = 1.96


@dataclass(frozen=True)
class Areas:
    """One document's hiding areas: the share of the game's steps at which its target is still predicted."""

    student_area: float
    teacher_area: float
    random_area: float


@dataclass(frozen=True)
class Grade:
    """A student's exam, as means over its documents. A lower area is better."""

    lesson_count: int
    doc_count: int
    student_area: float
    teacher_area: float
    random_area: float
    gap_margin: float  # half the width of the gap's 95% interval

    @classmethod
    def of(cls, lesson_count: int, areas: Sequence[Areas]) -> "Grade":
        means = {name: statistics.fmean(getattr(each, name) for each in areas) for name in vars(areas[0])}
        deviation = statistics.pstdev(each.student_area - each.teacher_area for each in areas)
        return cls(lesson_count, len(areas), **means, gap_margin=_Z_95 * deviation / math.sqrt(len(areas)))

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
            f"on {self.doc_count:,} held-out documents, a student of {self.lesson_count:,} has a hiding area of"
            f" {self.student_area:.2f}, against {self.teacher_area:.2f} for gates and {self.random_area:.2f} for a"
            " random order"
        )
