"""Have a stage make the files that a run lacks."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.audit.isolation import Isolation
from saliency_ops.tasks.audit.nodes import Setup
from saliency_ops.tasks.audit.originals import for_job
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import DriverStage, Output, Stage, StoreStage, WorkerStage
from saliency_ops.tasks.audit.stages import STAGES
from saliency_ops.tasks.pool.jobs import Watcher
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.runtime import Notices, waiting
from saliency_ops.tasks.settings import Working


def new_pool(settings: Working, gpu_count: int) -> Pool:
    return Pool("saliency_ops.tasks.audit.worker:Worker", settings, gpu_count)


def perform(
    stage: Stage, run: Run, pool: Pool, wanted: Collection[str] | None = None, watcher: Watcher | None = None
) -> None:
    """Make the stage's missing files, or only the wanted ones among them."""
    for missing in rounds(stage, run, wanted):
        _make(stage, run, pool, missing, watcher)


def rounds(stage: Stage, run: Run, wanted: Collection[str] | None = None) -> Iterator[list[Output]]:
    """The files to make next, until the stage lacks none. Make them before asking for more."""
    made: list[Output] = []
    while missing := stage.missing(run, wanted):
        if missing == made:
            raise RunError(f"The stage {stage.name} could not make {run.store.url(missing[0].path)}.")
        yield (made := missing)
        if not stage.has_steps:
            return


def _make(stage: Stage, run: Run, pool: Pool, missing: list[Output], watcher: Watcher | None) -> None:
    if inputs := {path for output in missing for path in (*output.needs, *output.follows)}:
        for earlier in STAGES[: STAGES.index(stage)]:  # expired scores are computed again if they are needed
            perform(earlier, run, pool, inputs)
    if isinstance(stage, StoreStage) and pool.has_several_workers:
        pool.run(stage.activity_in(run), None, stage.jobs(run, missing), watcher=watcher)
    elif isinstance(stage, DriverStage):
        with pool.driver, waiting(stage.activity_in(run)):
            stage.make(run, missing)
    elif isinstance(stage, WorkerStage):
        steps = Isolation(run.plan.most_failed(run.settings.max_failed)).steps
        with pool.driver:
            jobs = [replace(job, run=for_job(run, stage.rows_read(job))) for job in stage.jobs(run, missing)]
        pool.run(stage.activity_in(run), Setup.of(run), jobs, steps, watcher)


def all_outputs(run: Run) -> list[Output]:
    return [output for stage in STAGES for output in stage.outputs(run)]


def unfinished_stages(run: Run) -> Iterator[tuple[Stage, Run, list[Output]]]:
    """Each stage that has work left, with the run as it sees it and its missing files. It does none of that work."""
    for stage in STAGES:
        if missing := stage.missing(run):
            yield stage, run, missing
        run = stage.advance(run, Notices(is_silent=True))


def is_complete(run: Run) -> bool:
    return not any(unfinished_stages(run))
