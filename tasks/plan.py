"""A run's frozen plan, the names of its files, and the work that is left: the plan minus a listing."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate

from pydantic import BaseModel

from saliency_ops.tasks.checked import Checked, Measure, Method
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.corpus.staging import Part, Staged
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.series import Series
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import FORMAT, Store

_CHARACTERS_PER_TOKEN = 4
# About a minute or two of the default explainers on a base-sized model.
_SHARD_TOKENS = {"cpu": 50_000, "gpu": 4_000_000}
_LEAST_SHARD_COUNT = 8
_LEAST_SHARD_ROWS = 16
_MOST_SHARD_IMAGES = 512  # a shard's pixels are all in memory


class Plan(BaseModel):
    """Written once. Whoever takes the run up later follows it, whatever their own machine would have chosen."""

    run_id: str
    created_at: datetime
    parts: list[Part]
    row_count: int
    shard_size: int
    classes: list[str]
    labels: Labels
    max_length: int
    precision: str
    engine: str
    basis: str = ""  # a hash of all but the rows: runs that share it give equal rows equal results
    audit: str | None = None
    model: str = ""
    window: str | None = None
    log: str | None = None  # the folder that names its window's current run

    @property
    def shards(self) -> range:
        return range(-(-self.row_count // self.shard_size))

    def rows(self, shard: int) -> range:
        return range(self.row_count)[shard * self.shard_size : (shard + 1) * self.shard_size]

    def placed_parts(self) -> Iterator[tuple[Part, int]]:
        """Each with the index of its first row."""
        return zip(self.parts, accumulate((part.row_count for part in self.parts), initial=0), strict=False)

    def most_failed(self, share: float) -> int:
        return math.ceil(round(share * self.row_count, 6))


@dataclass(frozen=True)
class Run:
    """A plan in its store, with what this invocation asks of it. Paths are relative to the store."""

    store: Store
    plan: Plan
    checked: Checked
    methods: list[Method]
    seed: int
    series: Series | None
    left_out: Mapping[int, str] = field(default_factory=dict)  # rows that one job must not touch, and why

    @property
    def folder(self) -> str:
        return self.store.run(self.plan.run_id)

    @property
    def findings(self) -> list[Method]:
        return [method for method in self.methods if not method.is_yardstick]

    @property
    def reuse(self) -> str:
        return f"{self.folder}/reuse.parquet"

    def documents(self, shard: int) -> str:
        return f"{self.folder}/documents/{shard:06}.parquet"

    @property
    def coherence(self) -> str | None:
        decoder = self.checked.decoder
        return f"{self.folder}/coherence/{short_hash(decoder.fingerprint, self.seed)}.parquet" if decoder else None

    def layer_choice(self, method: Method) -> str:
        folder = self.series.folder if self.series else self.folder
        return f"{folder}/layers/{method.name}-{short_hash(self._identity(method))}.json"

    def result(self, method: Method) -> str:
        return f"{self.folder}/results/{method.name}-{short_hash(self._identity(method))}"

    def scores(self, method: Method, shard: int) -> str:
        return f"{self.result(method)}/scores/{shard:06}.parquet"

    def measured(self, method: Method, measure: Measure, sample_id: str, group: int) -> str:
        name = f"{measure.name}-{short_hash(measure.spec, measure.version, sample_id)}"
        return f"{self.result(method)}/{name}/{group:06}.parquet"

    def _identity(self, method: Method) -> dict[str, object]:
        decoder = self.checked.decoder.fingerprint if method.decodes and self.checked.decoder else None
        return {"spec": method.explainer, "version": method.version, "decoder": decoder, "seed": self.seed}

    def unfinished_shards(self) -> list[int]:
        present = self.store.list(self.folder).keys()
        return [
            shard
            for shard in self.plan.shards
            if not {self.documents(shard), *(self.scores(method, shard) for method in self.findings)} <= present
        ]


def plan_run(
    store: Store, settings: AuditSettings, checked: Checked, staged: Staged, labels: Labels, worker_count: int
) -> Run:
    series, window, precision = Series.of(settings, checked), settings.chosen_window(), checked.precision
    if series:
        series.check_terms(store, checked)
        inherited = series.inherit(store, "precision", precision) if window else precision
        precision = inherited if settings.precision == "auto" else precision
    basis = {
        "format": FORMAT,
        "model": checked.model.fingerprint,
        "targets": checked.targets,  # so that a run never compares explanations of different classes
        "max_length": checked.max_length,
        "long": settings.long,
        "head": [checked.head, checked.choices.thresholds],
    }
    identity = {
        "audit": settings.audit_name,
        "series": series and series.series_id,
        "window": window and [window.start.isoformat(), window.end.isoformat()],
        "rows": [part.part_id for part in staged.parts],
        "labels": labels.model_dump(),
        "precision": settings.precision,
        "engine": settings.engine,
    }
    proposed = Plan(
        run_id=short_hash(basis | identity),
        created_at=datetime.now(UTC),
        parts=staged.parts,
        row_count=staged.row_count,
        shard_size=settings.shard_size or _shard_size(staged, checked, worker_count),
        classes=checked.classes,
        labels=labels,
        max_length=checked.max_length,
        precision=precision,
        engine=checked.engine,
        basis=short_hash(basis, precision, checked.engine),
        audit=settings.audit_name,
        model=settings.model,
        window=str(window) if window else None,
        log=series.log if series else None,
    )
    plan = store.settle(f"{store.run(proposed.run_id)}/plan.json", proposed)
    if series:
        store.publish_text(f"{series.members}/{plan.run_id}", "")
    return Run(store, plan, checked, checked.methods, settings.seed, series)


def _shard_size(staged: Staged, checked: Checked, worker_count: int) -> int:
    characters = sum(part.character_count for part in staged.parts) / staged.row_count
    tokens = characters / _CHARACTERS_PER_TOKEN + 2
    if checked.choices.long != "windows":
        tokens = checked.max_length if checked.reads_images else min(tokens, checked.max_length)
    by_time = int(_SHARD_TOKENS["gpu" if checked.gpu_count else "cpu"] / tokens)
    by_time = min(by_time, _MOST_SHARD_IMAGES) if checked.reads_images else by_time
    by_count = -(-staged.row_count // max(_LEAST_SHARD_COUNT, 4 * worker_count))
    return max(_LEAST_SHARD_ROWS, min(by_time, by_count))
