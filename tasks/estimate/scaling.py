"""From what a sample cost to what the windows will. Each part of the work grows with something else."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.filesize import decimal

from saliency_ops.tasks.audit.foresight import Foreseen
from saliency_ops.tasks.audit.plan import tokens_read
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stages.cues import budget_of
from saliency_ops.tasks.audit.stages.metrics import Metrics
from saliency_ops.tasks.audit.stages.sample import Sampling, sample_size
from saliency_ops.tasks.audit.stages.scores import Scores
from saliency_ops.tasks.audit.stages.trials import Trials
from saliency_ops.tasks.estimate.sample_audit import CHOOSING, DRIVING, PREDICTING, SampleCost
from saliency_ops.tasks.runtime import counted

_BY_SHARD, _BY_GAMES = ("documents", "scores", "entities"), ("games", "metric_results")
_BY_ROWS, _BY_VOCABULARY = ("corpus", "sentences", "served"), ("token_sums", "word_sums")
_ONCE = CHOOSING, "lessons"  # later windows inherit the layers and the student
_HEAPS_EXPONENT = 0.6  # a vocabulary grows about as this power of its text's length


@dataclass(frozen=True)
class Estimate:
    window_count: int
    worker_seconds: float
    driver_seconds: float
    size: float

    def seconds_on(self, worker_count: int) -> float:
        """Without workers the one process does everything. With them, the driver works beside them but for a window."""
        if not worker_count:
            return self.worker_seconds + self.driver_seconds
        alone = self.driver_seconds / self.window_count
        return max(self.worker_seconds / worker_count, self.driver_seconds - alone) + alone

    def described(self, worker_count: int) -> str:
        where = f"on {counted(worker_count, 'worker')}" if worker_count else "in one process"
        return (
            f"{counted(self.window_count, 'window')} would take about {_rough(self.seconds_on(worker_count))} {where},"
            f" and add about {decimal(round(self.size), precision=1)} to the store. That is"
            f" {_rough(self.worker_seconds)} of one worker's time, and {_rough(self.driver_seconds)} of the driver's."
        )


@dataclass(frozen=True)
class _Growth:
    """How many times the sample's work one window has left."""

    tokens: float
    shards: float
    games: float
    predictions: float
    is_new: bool

    @classmethod
    def of(cls, window: Foreseen, run: Run, sample: Run) -> "_Growth":
        def is_left(*stages: str) -> bool:
            return not window.has_begun or any(stage in window.missing for stage in stages)

        length = tokens_read(run.plan.parts, run.resolved) / tokens_read(sample.plan.parts, sample.resolved)
        missing = {output.job for output in window.missing.get(Scores.name, [])}
        shards = missing if window.has_begun else run.plan.shards
        games = sample_size(run) if is_left(Sampling.name, Metrics.name) else 0
        return cls(
            tokens=length * sum(len(run.plan.rows(shard)) for shard in shards) / sample.plan.row_count,
            shards=len(shards),
            games=length * games / max(sample_size(sample), 1),
            predictions=length * budget_of(run) * is_left(Trials.name) / sample.plan.row_count,
            is_new=not window.has_begun,
        )

    def of_seconds(self, name: str) -> float:
        if name in _BY_SHARD:
            return self.tokens
        if name in _BY_GAMES:
            return self.games
        return self.predictions if name == PREDICTING else self.is_new

    def of_size(self, table: str | None) -> tuple[float, float]:
        """Of a file's footer, and of the rest."""
        if table in _BY_SHARD:
            return self.shards, self.tokens
        if table in _BY_GAMES:
            return self.games, self.games
        if table in _BY_VOCABULARY:
            return self.is_new, self.tokens**_HEAPS_EXPONENT
        return self.is_new, self.is_new * (self.tokens if table in _BY_ROWS else 1)


def scaled(cost: SampleCost, windows: Sequence[Foreseen], is_new_store: bool) -> Estimate:
    growths = [_Growth.of(each, each.run, cost.run) for each in windows if each.run]
    worker_seconds = 0.0
    for name in cost.seconds.keys() - {DRIVING}:
        times = [growth.of_seconds(name) for growth in growths]
        worker_seconds += cost.seconds[name] * (max(times) if name in _ONCE else sum(times))
    driver_seconds = sum(each.reading_seconds for each in windows) + len(growths) * cost.seconds[DRIVING]
    size = 0.0
    for file in cost.files:
        if file.is_shared:
            size += (file.footer + file.rest) * is_new_store
        else:
            factors = (growth.of_size(file.table) for growth in growths)
            size += sum(file.footer * of_footer + file.rest * of_rest for of_footer, of_rest in factors)
    return Estimate(len(growths), worker_seconds, driver_seconds, size)


def _rough(seconds: float) -> str:
    """In two digits or so, since it is no more exact."""
    for unit, length in ("day", 86400), ("hour", 3600), ("minute", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.{int(seconds < 10 * length)}f} {unit}s"
    return counted(max(round(seconds), 1), "second")
