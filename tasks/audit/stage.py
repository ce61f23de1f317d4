"""What a stage is: a step of an audit that names the files it makes, and makes those that are missing.

Resuming, the manifest, repair, erasure and dry runs all work from those names, and so know no stage by its own.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.pool.jobs import Job
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.store import Store, StoredFile, paths

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker


@dataclass(frozen=True)
class Output:
    """One file. If it holds anything of a document, it needs the column `row_index`, by which `forget` finds that."""

    path: str
    table: str | None = None  # None for a record, which no manifest lists
    explainer: str | None = None
    metric: str | None = None
    job: int = 0  # the outputs with the same number are made together
    rows: Sequence[int] | None = None  # those that it can hold, if they are known
    needs: Sequence[str] = ()  # the files that are read to make it
    follows: Sequence[str] = ()  # the same, but it is also made again whenever one of them is
    has_expired: bool = False  # `prune` has retired it, so it is made only when another file needs it

    def stored(self) -> StoredFile:
        assert self.table
        return StoredFile(table=self.table, path=self.path, explainer=self.explainer, metric=self.metric)


class Stage(ABC):
    name: str  # of its Prefect task
    activity: str  # for the progress line
    explains = False  # its progress is the run's coverage and speed in `saliency runs`
    has_steps = False  # which files it lacks depends on those that it has made, so it is asked until it lacks none
    is_inherited = False  # a series' later windows build on what it made, so they take it in their order

    @abstractmethod
    def outputs(self, run: Run) -> list[Output]:
        """All its files, made or not, as far as they can be known by now."""

    def missing(self, run: Run, wanted: Collection[str] | None = None) -> list[Output]:
        """Those of the wanted files that are its own, and not in the store. By default, all that have not expired."""
        own = [each for each in self.outputs(run) if (not each.has_expired if wanted is None else each.path in wanted)]
        present = run.store.versions(*paths.folders_of(each.path for each in own))
        return [each for each in own if each.path not in present]

    def activity_in(self, run: Run) -> str:
        return self.activity

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        """What a dry run says that the run lacks."""
        return [self.name]

    def advance(self, run: Run, notices: Notices) -> Run:
        """The run as the later stages are to see it. Only a stage of the trunk may change it."""
        return run

    def after_erasure(self, store: Store, plan: Plan) -> None:  # noqa: B027
        """Rewrite the files that sum over documents. Those with a `row_index` have lost the forgotten rows already."""


class DriverStage(Stage):
    """One that needs no model, but may read the corpus, which only the driver is sure to see."""

    @abstractmethod
    def make(self, run: Run, missing: list[Output]) -> None: ...


@dataclass(frozen=True)
class StoreJob(Job):
    stage: "StoreStage"
    run: Run
    outputs: list[Output]

    def perform(self, worker: object) -> None:
        """While it waited, an earlier attempt or another audit may have made its files, and built on them."""
        if missing := [each for each in self.outputs if not self.run.store.has(each.path)]:
            self.stage.make(self.run, missing)


class StoreStage(DriverStage):
    """One that needs only the store. Where there are several workers they make its files, and otherwise the driver."""

    def jobs(self, run: Run, missing: list[Output]) -> list[StoreJob]:
        bare = replace(run, originals={})
        return [StoreJob(self.activity, 0, self, bare, outputs) for outputs in _by_job(missing).values()]


@dataclass(frozen=True)
class StageJob(Job):
    stage: "WorkerStage"
    run: Run
    number: int
    rows: Sequence[int]
    outputs: list[Output]

    def perform(self, worker: "Worker") -> int | None:
        with self.run.settings.redactor().redacting_errors():
            return self.stage.perform(worker, self.run, self)

    def lacks(self, path: str) -> bool:
        """An earlier attempt at this job, or another audit, may have made some of its files."""
        return any(each.path == path for each in self.outputs) and not self.run.store.has(path)


class WorkerStage(Stage):
    """One that runs on the actors. They read their own rows and publish their own files."""

    job_name = "Group"

    def jobs(self, run: Run, missing: list[Output]) -> list[StageJob]:
        jobs = []
        for number, outputs in _by_job(missing).items():
            rows = outputs[0].rows or []
            jobs.append(StageJob(f"{self.job_name} {number}", len(rows), self, run, number, rows, outputs))
        return jobs

    def rows_read(self, job: StageJob) -> Sequence[int]:
        """Ascending. In a redacted run, the job is given the real texts of these alone."""
        return job.rows

    @abstractmethod
    def perform(self, worker: "Worker", run: Run, job: StageJob) -> int | None:
        """Import whatever needs torch in here, so that commands with no model stay quick.

        A stage that `explains` returns the number of its documents' tokens.
        """


def _by_job(outputs: list[Output]) -> dict[int, list[Output]]:
    groups = defaultdict[int, list[Output]](list)
    for output in outputs:
        groups[output.job].append(output)
    return dict(sorted(groups.items()))
