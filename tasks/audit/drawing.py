"""Stages that draw a seeded sample of the finished documents, and have the workers predict each of them again."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StageJob, WorkerStage
from saliency_ops.tasks.runtime import short_hash, waiting
from saliency_ops.tasks.store import Row, StoredFile, Views, open_files

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker


@dataclass(frozen=True)
class DrawnJob(StageJob):
    trials: list[Row]


class DrawingStage(WorkerStage):
    """The sample is drawn anew whenever a file is missing, and is stored nowhere but in the results.

    A row's index decides its file. So a file that is repaired after an erasure repeats no row of the others.
    """

    table: str
    version: int  # raise it whenever the stored rows would change
    trials_per_job: int

    @abstractmethod
    def budget(self, run: Run) -> int:
        """The most trials, or 0 if the stage does not apply to this run."""

    @abstractmethod
    def draw(self, run: Run, views: Views) -> list[Row]:
        """The trials, each with its `row_index`. The views show the run's corpus and documents."""

    @abstractmethod
    def results(self, worker: "Worker", run: Run, trials: list[Row]) -> list[Row]:
        """The table's rows for these trials."""

    def outputs(self, run: Run) -> list[Output]:
        if not (budget := self.budget(run)):
            return []
        folder = run.plan.paths.results(f"{self.name}-{short_hash(self.version, budget, run.settings.seed)}")
        documents = run.shard_paths(None)
        return [
            Output(folder.numbered(self.table, job), self.table, job=job, needs=documents)
            for job in range(self._job_count(run))
        ]

    def jobs(self, run: Run, missing: list[Output]) -> list[StageJob]:
        files = [StoredFile(table="corpus", path=part.path) for part in run.plan.parts]
        files += [StoredFile(table="documents", path=path) for path in run.shard_paths(None)]
        with waiting(self.activity_in(run)), open_files(run.store, run.plan.run_id, files) as views:
            trials = self.draw(run, views)
        jobs, job_count = list[StageJob](), self._job_count(run)
        for output in missing:
            own = [trial for trial in trials if trial["row_index"] % job_count == output.job]
            rows = sorted({trial["row_index"] for trial in own})
            jobs.append(
                DrawnJob(f"{self.job_name} {output.job}", len(rows), self, run, output.job, rows, [output], own)
            )
        return jobs

    def perform(self, worker: "Worker", run: Run, job: StageJob) -> None:
        assert isinstance(job, DrawnJob)
        trials = [trial for trial in job.trials if trial["row_index"] not in run.left_out]
        run.write(job.outputs[0].path, self.table, self.results(worker, run, trials) if trials else [])

    def _job_count(self, run: Run) -> int:
        return math.ceil(self.budget(run) / self.trials_per_job)
