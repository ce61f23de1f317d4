"""Where an audit's time goes, as its attempt records it and as `saliency runs` shows it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from saliency_ops.tasks.pool.jobs import Ending, Job, Usage, Watcher
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.store import Attempt
from saliency_ops.tasks.store.attempts import StageTime


@dataclass
class Timer(Watcher):
    """Adds one stage's jobs to an attempt."""

    attempt: Attempt
    times: StageTime
    explains: bool
    _began_at: float = 0

    def begin(self, doc_count: int) -> None:
        self._began_at = time.monotonic()

    def finish(self, job: Job, ending: Ending) -> None:
        self.times.job_count += 1
        self.times.worker_seconds += ending.seconds
        if self.explains:
            self.times.token_count += ending.result or 0
            self.attempt.explained_count += job.doc_count
            self.attempt.explaining_seconds = time.monotonic() - self._began_at


@contextmanager
def timed(attempt: Attempt, stage: str, pool: Pool, explains: bool = False) -> Iterator[Timer]:
    start, before = time.monotonic(), pool.usage
    attempt.stages[stage] = times = StageTime()
    try:
        yield Timer(attempt, times, explains)
    finally:
        after, times.seconds = pool.usage, time.monotonic() - start
        times.ready_seconds, times.busy_seconds = (before.ready, after.ready), (before.busy, after.busy)


@dataclass(frozen=True)
class StageRow:
    """A row of `saliency runs --stages`."""

    stage: str
    seconds: float
    jobs: int
    worker_seconds: float
    tokens_per_second: float | None
    busy_share: float | None


def stage_rows(attempts: Sequence[Attempt]) -> list[StageRow]:
    """Summed over the attempts, in the stages' order. Those that had next to nothing to do are left out."""
    rows = []
    for stage in dict.fromkeys(stage for attempt in attempts for stage in attempt.stages):
        own = [attempt.stages[stage] for attempt in attempts if stage in attempt.stages]
        row = StageRow(
            stage=stage,
            seconds=round(sum(each.seconds for each in own), 1),
            jobs=sum(each.job_count for each in own),
            worker_seconds=round(sum(each.worker_seconds for each in own), 1),
            tokens_per_second=tokens_per_second(attempts) if any(each.token_count for each in own) else None,
            busy_share=sum((_usage([each]) for each in own), Usage()).share,
        )
        rows += [row] if row.seconds or row.jobs else []
    return rows


def tokens_per_second(attempts: Sequence[Attempt]) -> int | None:
    """Of the attempts that counted tokens, from their first shard's start to their last one's end."""
    counts = [(sum(times.token_count for times in each.stages.values()), each.explaining_seconds) for each in attempts]
    seconds = sum(seconds for count, seconds in counts if count)
    return round(sum(count for count, _ in counts) / seconds) if seconds else None


def busy_share(attempts: Sequence[Attempt]) -> float | None:
    return sum((_usage(list(each.stages.values())) for each in attempts), Usage()).share


def _usage(times: Sequence[StageTime]) -> Usage:
    """From the start of the first of one attempt's stages to the end of the last. They may overlap."""
    if not (ended := [each for each in times if each.seconds]):
        return Usage()
    first, last = min(ended, key=lambda each: each.ready_seconds[0]), max(ended, key=lambda each: each.ready_seconds[1])
    return Usage(last.ready_seconds[1] - first.ready_seconds[0], last.busy_seconds[1] - first.busy_seconds[0])
