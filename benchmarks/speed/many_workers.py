"""Can one driver keep many workers busy through a backfill? The workers only sleep, so two cores can hold 64 of them.

A real backfill with a tiny model comes first. The second has the same windows, and its workers copy the first one's
files in place of running the model. All else is real: Ray, Prefect, the stages without a model, drift and the reports.
"""

import argparse
import tempfile
import time
from dataclasses import fields
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from benchmarks.common.data import ROOT, review_texts, write_rows
from benchmarks.common.tiny import tiny_model
from benchmarks.speed.sleepers import Meeting, SleepingJob
from saliency_ops import connect
from saliency_ops.flows.embedded import prefect_api
from saliency_ops.flows.launch import Launch, check, launched
from saliency_ops.tasks.audit.stage import StageJob
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.runtime.processes import environment
from saliency_ops.tasks.settings import BackfillSettings
from saliency_ops.tasks.store import Store

FIRST_DAY, SHARD_ROWS = date(2026, 1, 1), 16


class SleepingPool(Pool):
    def __init__(self, settings: BackfillSettings, source: Path, seconds: float) -> None:
        super().__init__("benchmarks.speed.sleepers:Sleeper", settings)
        self._source, self._seconds, self.jobs = source, seconds, []

    def run(self, activity, setup, jobs, *more, **options):
        return super().run(activity, setup, list(map(self._sleeping, jobs)), *more, **options)

    def _sleeping(self, job):
        if not isinstance(job, StageJob):
            return job
        self.jobs.append(job.name)
        return SleepingJob(*(getattr(job, each.name) for each in fields(StageJob)), self._source, self._seconds)


def prepare(folder: Path, window_count: int, shard_count: int) -> BackfillSettings:
    texts, days = review_texts(), [FIRST_DAY + timedelta(day) for day in range(window_count)]
    for number, day in enumerate(days):
        rows = range(number * 37, number * 37 + shard_count * SHARD_ROWS)
        write_rows(folder / f"{day}.jsonl", [{"text": texts[row % len(texts)]} for row in rows])
    options = {"corpus": [f"{folder}/{{date}}.jsonl"], "model": str(tiny_model(folder / "model"))}
    options |= {"from_": str(days[0]), "to": str(days[-1]), "shard_size": SHARD_ROWS, "precision": "fp32"}
    return BackfillSettings(**options, explainer=["gradcam"], games=10, trials=100, judge="none")


def backfill(settings: BackfillSettings, launch: Launch) -> None:
    from saliency_ops.flows import backfill as flows
    from saliency_ops.flows.steps import run_launched

    run_launched(flows.backfill, flows.run_backfill, settings, launch)


def measure(settings: BackfillSettings, source: Path, scratch: Path, worker_count: int, seconds: float) -> None:
    settings = settings.model_copy(update={"store": str(scratch / "store"), "workers": worker_count})
    resolved, corpus = check(settings, settings.windows(), notices := Notices())
    with environment({"PYTHONPATH": str(ROOT)}), SleepingPool(settings, source, seconds) as pool:
        pool.warm_up()
        pool.run("Starting", None, [Meeting("Meeting", 0, scratch, worker_count)] * worker_count)
        start, used, before = time.time(), time.process_time(), pool.usage
        backfill(settings, Launch(Store.at(settings.store), resolved, corpus, pool, notices, datetime.now(UTC)))
        span, used, usage = time.time() - start, time.process_time() - used, pool.usage - before
    query = "select count(*), count(distinct (run_id, doc_id)) from documents"
    ((rows, distinct),), ((expected, _),) = (connect(each).sql(query).fetchall() for each in (settings.store, source))
    assert rows == distinct == expected
    share = seconds * len(pool.jobs) / worker_count / span
    per_shard = used / (rows / SHARD_ROWS)
    print(f"{len(pool.jobs):,} jobs of {seconds:g} s took {span:.0f} s on {worker_count} workers.")
    print(f"They slept for {share:.1%} of it. The pool counts {usage.share:.0%} as busy.")
    print(
        f"The driver used {used:.0f} s of CPU, {per_shard * 1000:.0f} ms a shard. With shards of a minute, one of its"
        f" cores could feed {60 / per_shard:,.0f} workers."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--windows", type=int, default=30)
    parser.add_argument("--shards", type=int, default=64, help="of each window")
    parser.add_argument("--seconds", type=float, default=15, help="that each job sleeps")
    parser.add_argument("--folder", type=Path, help="keeps the first backfill for the next time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, prefect_api():
        (folder := (arguments.folder or Path(scratch)).resolve()).mkdir(exist_ok=True)
        settings = prepare(folder, arguments.windows, arguments.shards)
        real = settings.model_copy(update={"store": str(folder / "source"), "workers": 0, "no_report": True})
        with launched(real, real.windows()) as launch:
            backfill(real, launch)
        measure(settings, folder / "source", Path(scratch), arguments.workers, arguments.seconds)


if __name__ == "__main__":
    main()
