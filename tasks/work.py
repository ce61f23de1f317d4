"""A run's four kinds of work, each as the jobs that are left, done on a pool."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Literal

from saliency_ops.tasks.checked import GAMES, Checked
from saliency_ops.tasks.layers import needs_pilot, pilot_rows
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.pool.isolation import Isolation
from saliency_ops.tasks.pool.jobs import Job
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.pool.survey import check_nodes, on_workers_hardware
from saliency_ops.tasks.sample import Sample, sample_id
from saliency_ops.tasks.settings import AuditSettings, Working
from saliency_ops.tasks.shortcuts import Trials
from saliency_ops.tasks.store.create import create_store
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import REASONS, newest_manifest
from saliency_ops.tasks.terminal import waiting

Watcher = Callable[[int, int], None]  # is told the documents that are done, and their total
_warm: ContextVar[Pool | None] = ContextVar("warm_pool", default=None)  # a flow takes only what Prefect can serialise


@dataclass(frozen=True)
class Setup:
    """What a worker loads. It is equal for all the windows of a backfill, and so their workers stay warm."""

    store: Store
    store_id: str | None
    checked: Checked
    precision: str
    engine: str


def new_pool(settings: Working, gpu_count: int) -> Pool:
    return Pool("saliency_ops.tasks.actor.worker:AuditWorker", settings, gpu_count)


@contextmanager
def warming_up(settings: Working, gpu_count: int) -> Iterator[None]:
    """Start this machine's actors before Prefect is imported, for the `open_pool` within to take over."""
    if settings.address or settings.workers == 0:
        yield
        return
    with new_pool(settings, gpu_count) as pool:
        pool.warm_up()
        token = _warm.set(pool)
        try:
            yield
        finally:
            _warm.reset(token)


@contextmanager
def open_pool(settings: AuditSettings, checked: Checked) -> Iterator[tuple[Pool, Checked]]:
    """With the settings as the workers' hardware resolves them. It makes the store, which they must all see."""
    with _warm.get() or new_pool(settings, checked.gpu_count) as pool:
        create_store(store := Store.at(settings.store))
        if settings.address:
            with waiting("Checking the cluster"):
                check_nodes(pool.shape, store, checked)
                checked = on_workers_hardware(pool.shape, checked, settings.precision)
        yield pool, checked


def without_expired(run: Run, games: int | Literal["all"]) -> Run:
    """Scores that have expired are not missing, unless a new metric needs them, or no others can nominate words."""
    manifest = newest_manifest(run.store, run.plan.run_id)
    listed = {file.path for file in manifest.files} if manifest else set()
    sample = sample_id(run, games)
    methods = [
        method
        for method in run.methods
        if f"{run.result(method)}/{REASONS}" not in listed
        or any(run.measured(method, measure, sample, 0) not in listed for measure in run.checked.measures)
    ]
    left, trials = replace(run, methods=methods), Trials.of(run, sample)
    return run if trials and not left.findings and trials.cues not in listed else left


def play_pilot(pool: Pool, run: Run, max_failed: float) -> None:
    jobs = [Job("The pilot", "pilot", (run,), rows=sorted(pilot_rows(run)))] if needs_pilot(run) else []
    _run(pool, run, "Trying the layers", jobs, max_failed, "is left out of the pilot")


def explain(pool: Pool, run: Run, shards: list[int], max_failed: float, watcher: Watcher | None = None) -> None:
    rows = run.plan.rows
    jobs = [Job(f"Shard {shard}", "explain", (run, shard), len(rows(shard)), rows(shard)) for shard in shards]
    _run(pool, run, "Explaining", jobs, max_failed, "is marked as failed", watcher)


def measure(pool: Pool, run: Run, sample: Sample, max_failed: float, watcher: Watcher | None = None) -> None:
    groups = {group: sample.weighted(group) for group in sample.unfinished_groups(run)}
    jobs = [
        Job(f"Group {key}", "measure", (run, sample.sample_id, key, weights), len(weights), [*weights])
        for key, weights in groups.items()
    ]
    activity = "Playing the games" if all(each.name == GAMES for each in run.checked.measures) else "Measuring"
    _run(pool, run, activity, jobs, max_failed, "is left out of the games and metrics", watcher)


def try_shortcuts(pool: Pool, run: Run, sample: Sample, max_failed: float, watcher: Watcher | None = None) -> None:
    if trials := Trials.of(run, sample.sample_id):
        with waiting("Nominating words"):
            groups = trials.unfinished_groups(run, sample)
        jobs = [Job(f"Group {key}", "intervene", (run, trials, key), len(rows), rows) for key, rows in groups.items()]
        _run(pool, run, "Testing shortcuts", jobs, max_failed, "is left out of the shortcuts", watcher)


def _run(
    pool: Pool,
    run: Run,
    activity: str,
    jobs: list[Job],
    max_failed: float,
    outcome: str,
    watcher: Watcher | None = None,
) -> None:
    if not jobs:
        return
    store = Store.at(str(run.store))  # the plain one, also in a repair
    setup = Setup(store, store.marker().get("id"), run.checked, run.plan.precision, run.plan.engine)
    total = sum(job.doc_count for job in jobs)
    steps = Isolation(run.plan.most_failed(max_failed), outcome).steps
    pool.run(activity, setup, jobs, steps, lambda done: watcher(done, total) if watcher else None)
