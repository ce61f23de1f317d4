"""From documents to a student that has passed its exam, in this process."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.model import Model
from saliency_ops.explainers.student import Student
from saliency_ops.learning.exam import examine
from saliency_ops.learning.grade import LEAST_EXAMINED, Grade
from saliency_ops.learning.lessons import Lesson, checksum, part_of, teach
from saliency_ops.learning.syllabus import ATTEMPTS, LEAST_ROWS, TOO_FEW_ROWS, Syllabus
from saliency_ops.learning.training import train
from saliency_ops.problems.base import Example


@dataclass(frozen=True)
class Outcome:
    student: Student | None  # None if the last attempt failed too
    grade: Grade


def learn(model: Model, examples: Sequence[Example], seed: int) -> Outcome:
    parts = list({checksum(part): part for part in map(part_of, examples) if part.has_content}.values())
    if len(parts) < LEAST_ROWS:
        raise InputError(f"{TOO_FEW_ROWS.capitalize()}, and there are {len(parts):,}.")
    syllabus, lessons = Syllabus(len(parts), fmean(map(len, parts)), seed), list[Lesson]()
    for attempt in ATTEMPTS:
        candidates, held_out = (
            {row: parts[row] for row in rows(attempt)} for rows in (syllabus.candidates, syllabus.exam)
        )
        lessons += teach(model, candidates, syllabus.taught_share(attempt))
        student = train(model, lessons, seed)
        examined = examine(model, student, held_out, syllabus.examined_share)
        if (grade := Grade.of(len(lessons), [areas for _, areas in examined])) is None:
            raise InputError(
                f"The exam needs at least {LEAST_EXAMINED} held-out documents on which the model's outputs are finite,"
                f" and only {len({row for row, _ in examined})} of the {len(held_out)} are."
            )
        if grade.has_passed:
            return Outcome(student, grade)
    assert grade is not None
    return Outcome(None, grade)
