"""Get the learned explainer a student that has passed this run's exam, or else find that the teacher must run.

A series' newest student sits the exam first. After it come up to two of the run's own, each in four steps: lessons,
the fit, the exam and its grade. Which step is next follows from the files that are there.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from saliency_ops.learning.syllabus import ATTEMPTS, LEAST_ROWS
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StageJob, WorkerStage
from saliency_ops.tasks.audit.students import INHERITED, School, own_student
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.store import paths

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

_LESSON_GROUPS, _EXAM_GROUPS = 4, 2  # each is a job. A larger group has more room to balance the classes
_ACTIVITIES = {"lessons": "Teaching the student", None: "Fitting the student"}


class Learning(WorkerStage):
    name, activity = "learning", "Checking the student"
    has_steps = is_inherited = True

    def outputs(self, run: Run) -> list[Output]:
        """Only the grades are results. No manifest lists a student, or the lessons and exams that lead to a grade."""
        school = School.of(run)
        return [_grade(school, path) for path in school.grade_files()] if school else []

    def missing(self, run: Run, wanted: Collection[str] | None = None) -> list[Output]:
        if (school := School.of(run)) is None:
            return []
        if ungraded := _ungraded(school):
            return ungraded
        if wanted is None:  # if an inherited student is gone, the run that taught it fits another
            is_needed = not any(each["attempt"] == INHERITED and each["has_passed"] for each in school.grades())
        else:
            is_needed = school.paths.grades in wanted
        return _next_step(school) if is_needed else []

    def activity_in(self, run: Run) -> str:
        step = self.missing(run)[:1]
        return _ACTIVITIES.get(step[0].table, self.activity) if step else self.activity

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return ["the student"]

    def jobs(self, run: Run, missing: list[Output]) -> list[StageJob]:
        name = _ACTIVITIES.get(missing[0].table, self.activity)
        return [replace(job, name=name) for job in super().jobs(run, missing)]

    def rows_read(self, job: StageJob) -> Sequence[int]:
        """A fit has no rows of its own, and reads those of the lessons."""
        if job.outputs[0].table or (school := School.of(job.run)) is None:
            return job.rows
        return sorted({row for attempt in ATTEMPTS for row in school.syllabus.candidates(attempt)})

    def perform(self, worker: "Worker", run: Run, job: StageJob) -> None:
        from saliency_ops.tasks.audit import student_jobs

        (output,), school = job.outputs, School.of(run)
        if school and job.lacks(output.path):
            student_jobs.BY_TABLE[output.table](worker, school, output)

    def advance(self, run: Run, notices: Notices) -> Run:
        school = School.of(run)
        notices.give(grade["message"] for grade in (school.grades() if school else []) if not grade["has_passed"])
        return run


def _next_step(school: School) -> list[Output]:
    store, place, syllabus = school.run.store, school.paths, school.syllabus
    failed = {grade["attempt"] for grade in school.grades() if not grade["has_passed"]}
    first, last = ATTEMPTS
    if school.student() or last in failed:
        return []
    if syllabus.row_count < LEAST_ROWS:
        return [_grade(school, place.grade(last, None))]
    if not (failed or store.list(place.lessons(first))) and (inherited := school.inherited()):
        return _exam(school, INHERITED, inherited)

    attempt = last if first in failed else first
    lessons = [
        Output(
            paths.numbered_table(place.lessons(each), group), "lessons", job=_LESSON_GROUPS * each + group, rows=rows
        )
        for each in range(first, attempt + 1)
        for group, rows in enumerate(_groups(syllabus.candidates(each), _LESSON_GROUPS))
    ]
    if untaught := [output for output in lessons if not store.has(output.path)]:
        return untaught
    if (student := own_student(store, place, attempt)) is None:
        return [_grade(school, place.grade(last, None))]
    return _exam(school, attempt, student) if store.has(student) else [Output(student)]


def _exam(school: School, attempt: int, student: str) -> list[Output]:
    folder = school.paths.exam(school.paths.grade(attempt, student))
    groups = _groups(school.syllabus.exam(attempt), _EXAM_GROUPS)
    outputs = (
        Output(paths.numbered_table(folder, group), "exams", job=group, rows=rows, needs=[student])
        for group, rows in enumerate(groups)
    )
    return [output for output in outputs if not school.run.store.has(output.path)]


def _ungraded(school: School) -> list[Output]:
    """The grades of finished exams. They need no student, so a lost one can always be made again."""
    store = school.run.store
    groups = Counter(map(paths.folder_of, store.versions(school.paths.exams)))
    folders = [folder for folder, count in groups.items() if count == _EXAM_GROUPS]
    return [_grade(school, path) for path in map(school.paths.grade_of_exam, folders) if not store.has(path)][:1]


def _grade(school: School, path: str) -> Output:
    return Output(path, "students", school.explainer.spec)


def _groups(rows: Sequence[int], count: int) -> list[list[int]]:
    size = math.ceil(len(rows) / count)
    return [sorted(rows[group * size : (group + 1) * size]) for group in range(count)]
