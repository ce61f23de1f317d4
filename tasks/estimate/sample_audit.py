"""Audit a few of a window's rows on one worker, in a temporary store, and see what each step costs."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops.tasks.audit.commit import commit_run
from saliency_ops.tasks.audit.intake import take_in
from saliency_ops.tasks.audit.nodes import Setup
from saliency_ops.tasks.audit.originals import for_job
from saliency_ops.tasks.audit.plan import tokens_read
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import DriverStage, Stage, WorkerStage
from saliency_ops.tasks.audit.stages import STAGES
from saliency_ops.tasks.audit.students import School
from saliency_ops.tasks.audit.work import all_outputs, rounds
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.pool.jobs import Job
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.report import publish_report
from saliency_ops.tasks.runtime import Notices, waiting
from saliency_ops.tasks.runtime.janitor import scratch_folder
from saliency_ops.tasks.store import Store, create_store, open_files, paths
from saliency_ops.tasks.store.backends import Folder

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

# On a CPU and on a GPU: enough to fill some batches, and seconds of work for a base-sized model.
_TOKENS, _GAMES = (4_000, 300_000), (8, 64)
_LEAST_ROWS = 16
_LEARNED_FACTOR, _LEAST_LEARNED_ROWS = 10, 200  # a student needs lessons, and explains for little
_ACTIVITY = "Timing a sample"

# What the seconds are spent on, where that is not the table that a job makes.
PREDICTING, DRIVING, CHOOSING = "predicting", "driving", "choosing"
Files = dict[str, bytes]


@dataclass(frozen=True)
class FileCost:
    table: str | None
    is_shared: bool  # by all of a store's or a series' runs
    footer: int  # what a Parquet file takes, however few rows it has
    rest: int


@dataclass(frozen=True)
class SampleCost:
    run: Run  # its store is gone
    seconds: dict[str, float]
    files: list[FileCost]


def audit_sample(whole: Run, pool: Pool) -> SampleCost:
    """It makes no trials: on so few rows there would be little to try."""
    with _temporary_store() as store:
        _fill(store, _erasures(whole.store))
        create_store(store)
        run = _planned(whole, store)
        job = _SampleAudit("The sample", 0, for_job(run, range(run.plan.row_count)), _files(store))
        ((seconds, files),) = pool.run(_ACTIVITY, Setup.foreseen(run.resolved), [job])
        _fill(store, files)
        _warm_up_views(run)
        with waiting(_ACTIVITY), _timing(seconds, DRIVING):
            for stage in STAGES:
                run = stage.advance(run, Notices(is_silent=True))
            commit_run(run)
            if not run.settings.no_report:
                publish_report(store, run.plan.run_id)
        tables = {output.path: output.table for output in all_outputs(run)}
        return SampleCost(run, seconds, [_cost(path, data, tables.get(path)) for path, data in _files(store).items()])


def _erasures(store: Store) -> Files:
    """With the marker, which salts them. So a forgotten row stays out of the sample too."""
    records = [paths.MARKER, paths.PSEUDONYMS, *store.list(paths.ERASING), *store.list(paths.FORGOTTEN)]
    return {path: store.backend.read(path) for path in records if store.has(path)}


def _planned(whole: Run, store: Store) -> Run:
    on_gpu = bool(whole.resolved.gpu_count)
    count = round(_TOKENS[on_gpu] / tokens_read(whole.plan.parts, whole.resolved))
    count = max(_LEARNED_FACTOR * count, _LEAST_LEARNED_ROWS) if School.of(whole) else max(count, _LEAST_ROWS)
    count = min(count, max(whole.plan.shard_size, _LEAST_LEARNED_ROWS), whole.plan.row_count)
    games = _GAMES[on_gpu] if whole.settings.games == "all" else min(_GAMES[on_gpu], whole.settings.games)
    smaller = {"sample": count, "limit": None, "shard_size": count, "games": games, "max_failed": 1}
    settings = whole.settings.model_copy(update=smaller)
    resolved = whole.resolved.model_copy(update={"trials": 0, "when_large": None, "served": None})
    corpus = open_corpus(settings, outside=str(whole.store))
    return take_in(store, settings, resolved, 1, Notices(is_silent=True), corpus)


@dataclass(frozen=True)
class _SampleAudit(Job):
    """A cluster's workers do not see the driver's temporary store, so its files travel with the job and back."""

    run: Run
    files: Files

    def perform(self, worker: "Worker") -> tuple[dict[str, float], Files]:
        seconds = defaultdict[str, float](float)
        with _temporary_store() as store, self.run.settings.redactor().redacting_errors():
            _fill(store, self.files)
            _warm_up_views(run := replace(self.run, store=store))
            examples = list(worker.read(run, range(run.plan.row_count)).examples.values())
            worker.explain(examples[:_LEAST_ROWS], [], None, run.settings.seed)  # the first pass is a slow one
            with _timing(seconds, PREDICTING):
                worker.explain(examples, [], None, run.settings.seed)
            for stage in STAGES:
                _make_all(stage, run, worker, seconds)
                run = stage.advance(run, Notices(is_silent=True))
            return seconds, _files(store)


def _make_all(stage: Stage, run: Run, worker: "Worker", seconds: dict[str, float]) -> None:
    for missing in rounds(stage, run):
        if isinstance(stage, DriverStage):
            with _timing(seconds, DRIVING):
                stage.make(run, missing)
        elif isinstance(stage, WorkerStage):
            for job in stage.jobs(run, missing):
                with _timing(seconds, job.outputs[0].table or CHOOSING):
                    job.perform(worker)


def _warm_up_views(run: Run) -> None:
    """A process's first two connections define the views, which no later window pays for."""
    for _ in range(2):
        open_files(run.store, run.plan.run_id, []).close()


@contextmanager
def _temporary_store() -> Iterator[Store]:
    """It holds texts, so only we can enter it, and it goes even if this process is killed."""
    with scratch_folder("saliency-") as scratch:
        yield Store(Folder(Path(scratch.folder).resolve()))


@contextmanager
def _timing(seconds: dict[str, float], name: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    seconds[name] += time.monotonic() - start


def _files(store: Store) -> Files:
    return {path: store.backend.read(path) for path in [paths.MARKER, paths.VIEWS, *store.list_all()]}


def _fill(store: Store, files: Files) -> None:
    for path, data in files.items():
        store.publish_bytes(path, data)


def _cost(path: str, data: bytes, table: str | None) -> FileCost:
    kind = paths.kind(path)
    footer = pq.read_metadata(pa.BufferReader(data)).serialized_size if path.endswith(".parquet") else 0
    is_shared = kind in ("student", "frequencies", "schema", None)
    return FileCost("corpus" if kind == "part" else table, is_shared, footer, len(data) - footer)
