"""What a worker does for each step of the stage `learning`."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np

from saliency_ops.basics.errors import RunError
from saliency_ops.explainers.referrals import token_ids
from saliency_ops.explainers.student import Student
from saliency_ops.learning.exam import examine
from saliency_ops.learning.grade import Areas, Grade
from saliency_ops.learning.lessons import Lesson, Wanted, checksum, part_of, teach
from saliency_ops.learning.saving import student_bytes
from saliency_ops.learning.syllabus import ATTEMPTS, TOO_FEW_ROWS
from saliency_ops.learning.training import train
from saliency_ops.problems.classes import Classes
from saliency_ops.tasks.audit.items import Items
from saliency_ops.tasks.audit.stage import Output
from saliency_ops.tasks.audit.students import INHERITED, School, read_lessons
from saliency_ops.tasks.audit.worker import Worker
from saliency_ops.tasks.store import Row, paths


def _teach(worker: Worker, school: School, output: Output) -> None:
    items, attempt = worker.read(school.run, output.rows or []), school.paths.attempt_of(paths.folder_of(output.path))
    lessons = teach(worker.model, items.examples, school.syllabus.taught_share(attempt), _wanted(worker, school, items))
    rows = ({"row_index": each.row, "target": each.target.key, "scores": each.scores} for each in lessons)
    school.run.write(output.path, "lessons", rows)


def _fit(worker: Worker, school: School, output: Output) -> None:
    run, stored = school.run, read_lessons(school.run.store, school.paths, school.paths.attempt_of(output.path))
    items = worker.read(run, sorted({each["row_index"] for each in stored}))
    examples, lessons, head = items.examples, [], worker.head
    assert isinstance(head, Classes)
    for each in stored:
        if example := examples.get(each["row_index"]):
            part, scores = part_of(example), np.array(each["scores"], np.float32)
            lessons.append(Lesson(each["row_index"], part, head.stored_target(each["target"]), scores))
    if not lessons:
        raise RunError("All the student's lessons have been forgotten.")
    student = _without_details(train(worker.model, lessons, run.settings.seed), lessons, items)
    run.store.publish_bytes(output.path, student_bytes(student, worker.model))


def _without_details(student: Student, lessons: list[Lesson], items: Items) -> Student:
    """A student lists its lessons' tokens and checksums, and those must not tell what a placeholder stands for."""
    ids, checksums = list[int](), list[int]()
    for lesson in lessons:
        if cover := items[lesson.row].cover:
            ids += set(token_ids(lesson.example)).intersection(token_ids(cover.stored))
        else:
            ids += token_ids(lesson.example)
            checksums.append(checksum(lesson.example))
    return replace(student, token_counts=np.bincount(ids, minlength=1), checksums=np.array(checksums, np.int64))


def _examine(worker: Worker, school: School, output: Output) -> None:
    (path,) = output.needs
    if student := worker.load_student(school.run, path):  # or it has just been erased, and the stage goes another way
        items = worker.read(school.run, output.rows or [])
        areas = examine(
            worker.model, student, items.examples, school.syllabus.examined_share, _wanted(worker, school, items)
        )
        facts = {"student": path, "lesson_count": student.lesson_count}
        school.run.write(output.path, "exams", (vars(each) | facts | {"row_index": row} for row, each in areas))


def _grade(_: Worker, school: School, output: Output) -> None:
    store, attempt = school.run.store, school.paths.attempt_of(output.path)
    exam = [
        row for path in store.versions(school.paths.exam(output.path)) for row in store.read_table(path).to_pylist()
    ]
    row: Row = {"explainer": school.explainer.spec, "attempt": attempt, "has_passed": False}
    areas = [Areas(*(each[field.name] for field in fields(Areas))) for each in exam]
    if (grade := Grade.of(exam[0]["lesson_count"], areas) if exam else None) is None:
        row["message"] = _message(attempt, False, f"{TOO_FEW_ROWS} that the model can read")
    else:
        student = exam[0]["student"]
        row |= vars(grade) | {"gap": grade.gap, "allowed_gap": grade.allowed_gap, "has_passed": grade.has_passed}
        row |= {"student": student, "taught_by": paths.run_of(student)}
        row["message"] = _message(attempt, grade.has_passed, str(grade))
        if grade.has_passed and attempt != INHERITED:
            school.bequeath(student)
    school.run.write(output.path, "students", [row])


def _message(attempt: int, has_passed: bool, cause: str) -> str:
    if has_passed:
        return f"learned passed its exam: {cause}."
    if attempt == ATTEMPTS[-1]:
        return f"gates runs in place of learned: {cause}."
    whose = "The series' student" if attempt == INHERITED else "The first student"
    return f"{whose} has not passed its exam, so another is fitted: {cause}."


def _wanted(worker: Worker, school: School, items: Items) -> Wanted:
    return lambda row, outputs: items[row].targets(worker.head, school.run.resolved.targets, outputs)


BY_TABLE: dict[str | None, Callable[[Worker, School, Output], None]] = {
    "lessons": _teach,
    None: _fit,
    "exams": _examine,
    "students": _grade,
}
