"""Where a run stands with the learned explainer's student: its lessons, its exams and their grades.

A student lies in the folder of the run that taught it, and is named by its attempt and by the rows that it learned
from. So once one of those rows is erased, the name no longer fits, and the student is deleted.
"""

from dataclasses import dataclass

from pydantic import BaseModel

from saliency_ops.learning.syllabus import ATTEMPTS, Syllabus
from saliency_ops.tasks.audit.plan import Plan, mean_tokens
from saliency_ops.tasks.audit.resolved import LEARNED, PlannedExplainer
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import Damaged, Row, Store, journal, paths

INHERITED = 0  # the attempt of a student that another run of the series has taught


class _Heir(BaseModel):
    student: str
    window: str  # in a form that sorts by time


@dataclass(frozen=True)
class School:
    """One run's files about its students."""

    run: Run
    explainer: PlannedExplainer

    @classmethod
    def of(cls, run: Run) -> "School | None":
        return next((cls(run, each) for each in run.explainers if each.name == LEARNED), None)

    @property
    def paths(self) -> paths.Students:
        return paths.Students(self.run.results(self.explainer).folder)

    @property
    def syllabus(self) -> Syllabus:
        plan = self.run.plan
        return Syllabus(plan.row_count, min(mean_tokens(plan.parts), plan.max_length), self.run.settings.seed)

    def grade_files(self) -> list[str]:
        return list(self.run.store.versions(self.paths.grades))

    def grades(self) -> list[Row]:
        """In the order of the attempts."""
        return [row for path in self.grade_files() for row in self.run.store.read_table(path).to_pylist()]

    def student(self) -> str | None:
        """The file of one that has passed this run's exam, and is still there."""
        passed = (grade["student"] for grade in self.grades() if grade["has_passed"])
        return next(filter(self.run.store.has, passed), None)

    def inherited(self) -> str | None:
        """The series' newest student, if another run taught it and it is still there."""
        heir = journal.newest(self.run.store, self._line, _Heir) if self._line else None
        is_usable = heir and paths.run_of(heir.student) != self.run.plan.run_id and self.run.store.has(heir.student)
        return heir.student if heir and is_usable else None

    def bequeath(self, student: str) -> None:
        """It becomes the series' newest, unless that was fitted on a later window."""

        def successor(heir: _Heir | None) -> _Heir | None:
            is_later = heir and heir.window > window and self.run.store.has(heir.student)
            return None if is_later else _Heir(student=student, window=window)

        if self.run.series and self._line:
            window = self.run.series.paths.window
            journal.append(self.run.store, self._line, _Heir, successor)

    @property
    def _line(self) -> str | None:
        series, resolved = self.run.series, self.run.resolved
        name = short_hash(self.run.name_of(self.explainer), resolved.head, *filter(None, [resolved.choices.foil]))
        return paths.students_of_series(series.terms_id, name) if series else None


def needed_by(run: Run, explainer: PlannedExplainer) -> list[str]:
    """What an output `needs` if making it runs this explainer. No one file stands for a student, so it is a folder."""
    return [School(run, explainer).paths.grades] if explainer.name == LEARNED else []


def read_lessons(store: Store, place: paths.Students, attempt: int, columns: list[str] | None = None) -> list[Row]:
    """Those of this attempt and the earlier ones."""
    files = store.versions(*(place.lessons(each) for each in ATTEMPTS if each <= attempt))
    return [row for names in files.values() for row in store.read_table(names[-1], columns).to_pylist()]


def own_student(store: Store, place: paths.Students, attempt: int) -> str | None:
    """The file for a student of the lessons as they are now, or None if there are none."""
    rows = [each["row_index"] for each in read_lessons(store, place, attempt, ["row_index"])]
    return place.student(attempt, short_hash(place.folder, rows)) if rows else None


def expel_students(store: Store, plan: Plan) -> None:
    """Delete those that learned from a row which is no longer among the lessons, or whose lessons cannot be read."""
    for path in (path for path in store.list(plan.paths.folder) if paths.kind(path) == "student"):
        try:
            fitting = own_student(store, paths.Students.holding(path), paths.Students.attempt_of(path))
        except Damaged:
            fitting = None
        if path != fitting:
            store.delete([path])
