"""The search for shortcuts, second half: documents lose or gain each cue, and are predicted again."""

from dataclasses import replace
from typing import TYPE_CHECKING

from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StageJob, WorkerStage
from saliency_ops.tasks.audit.stages.cues import budget_of, group_count, results_of_cues
from saliency_ops.tasks.store import Row

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker


class Trials(WorkerStage):
    name, activity = "shortcuts", "Testing shortcuts"

    def outputs(self, run: Run) -> list[Output]:
        results, groups = results_of_cues(run), range(group_count(run) if budget_of(run) else 0)
        return [
            Output(results.numbered(table, group), table, job=group, follows=[results.table("cues")])
            for group in groups
            for table in ("interventions", "evidence")
        ]

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return ["shortcuts"]

    def jobs(self, run: Run, missing: list[Output]) -> list[StageJob]:
        """Only the cues' file knows each group's documents."""
        planned = _planned(run)

        def rows_of(group: int) -> list[int]:
            own = {each["row_index"] for each in planned if each["action"] and each["group_index"] == group}
            return sorted(own and own | {each["row_index"] for each in planned if each["action"] == "lesson"})

        jobs = super().jobs(run, [replace(output, rows=rows_of(output.job)) for output in missing])
        # The jobs share most of their documents, so for the progress line each stands for an even part of them all.
        part, rest = divmod(len({row for job in jobs for row in job.rows}), len(jobs))
        return [replace(job, doc_count=part and part + (index < rest)) for index, job in enumerate(jobs)]

    def perform(self, worker: "Worker", run: Run, job: StageJob) -> None:
        from saliency_ops.tasks.audit.cue_job import CueJob

        planned = _planned(run)
        budget_per_cue = budget_of(run) / max(len({each["cue"] for each in planned if each["words"]}), 1)
        work = CueJob(worker, run, job.rows, planned, budget_per_cue)
        for target in sorted({each["target"] for each in planned if each["group_index"] == job.number}):
            work.try_class(target)
        for output in job.outputs:
            if output.table and job.lacks(output.path):
                run.write(output.path, output.table, work.tables[output.table])


def _planned(run: Run) -> list[Row]:
    return list(run.store.read_table(results_of_cues(run).table("cues")).to_pylist())
