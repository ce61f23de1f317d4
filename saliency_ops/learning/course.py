"""From documents to a student that has passed its exam, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from saliency_ops.engine.model import Model
from saliency_ops.explainers.student import Student
from saliency_ops.learning.exam import examine
from saliency_ops.learning.grade import Grade
from saliency_ops.learning.lessons import Lesson, part_of, teach
from saliency_ops.learning.syllabus import ATTEMPTS, Syllabus
from saliency_ops.learning.training import train
from saliency_ops.problems.base import Example


@dataclass(frozen=True)
class Outcome:
    student: Student | None  # None if the last attempt failed too
    grade: Grade


def learn(model: Model, examples: Sequence[Example], seed: int) -> Outcome:
    syllabus = Syllabus(len(examples), fmean(len(part_of(example)) for example in examples), seed)
    lessons: list[Lesson] = []
    for attempt in ATTEMPTS:
        lessons += teach(
            model, {row: examples[row] for row in syllabus.candidates(attempt)}, syllabus.taught_share(attempt)
        )
        student = train(model, lessons, seed)
        areas = examine(model, student, {row: examples[row] for row in syllabus.exam(attempt)})
        if (grade := Grade.of(len(lessons), list(areas.values()))).has_passed:
            return Outcome(student, grade)
    return Outcome(None, grade)
