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
    attempt.stages = attempt.stages | {stage: (times := StageTime())}  # a new dict, since a thread may be saving it
    try:
        yield Timer(attempt, times, explains)
    finally:
        usage = pool.usage - before
        times.seconds, times.ready_seconds, times.busy_seconds = time.monotonic() - start, usage.ready, usage.busy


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
            busy_share=_busy_share(own),
        )
        rows += [row] if row.seconds or row.jobs else []
    return rows


def tokens_per_second(attempts: Sequence[Attempt]) -> int | None:
    """Of the attempts that counted tokens, from their first shard's start to their last one's end."""
    counts = [(sum(times.token_count for times in each.stages.values()), each.explaining_seconds) for each in attempts]
    seconds = sum(seconds for count, seconds in counts if count)
    return round(sum(count for count, _ in counts) / seconds) if seconds else None


def busy_share(attempts: Sequence[Attempt]) -> float | None:
    return _busy_share([times for attempt in attempts for times in attempt.stages.values()])


def _busy_share(times: Sequence[StageTime]) -> float | None:
    return sum((Usage(each.ready_seconds, each.busy_seconds) for each in times), Usage()).share
