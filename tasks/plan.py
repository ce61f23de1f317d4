"""A run's frozen plan, the names of its files, and the work that is left: the plan minus a listing."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from saliency_ops.tasks.checked import Checked, Measure, Method
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.corpus.staging import Part, Staged
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import FORMAT, Store
from saliency_ops.tasks.store.publish import publish_text
from saliency_ops.tasks.store.records import read_record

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

    @property
    def shards(self) -> range:
        return range(-(-self.row_count // self.shard_size))

    def rows(self, shard: int) -> range:
        return range(self.row_count)[shard * self.shard_size : (shard + 1) * self.shard_size]


@dataclass(frozen=True)
class Run:
    """A plan in its store, with what this invocation asks of it. Paths are relative to the store."""

    store: Store
    plan: Plan
    checked: Checked
    methods: list[Method]
    seed: int
    series: str | None  # the folder of what the runs of one named audit and model have in common

    @property
    def folder(self) -> str:
        return self.store.run(self.plan.run_id)

    @property
    def findings(self) -> list[Method]:
        return [method for method in self.methods if not method.is_yardstick]

    def at(self, path: str) -> Path:
        return self.store.root / path

    def documents(self, shard: int) -> str:
        return f"{self.folder}/documents/{shard:06}.parquet"

    @property
    def coherence(self) -> str | None:
        decoder = self.checked.decoder
        return f"{self.folder}/coherence/{short_hash(decoder.fingerprint, self.seed)}.parquet" if decoder else None

    def layer_choice(self, method: Method) -> str:
        return f"{self.series or self.folder}/layers/{method.name}-{short_hash(self._identity(method))}.json"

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
        def is_finished(shard: int) -> bool:
            paths = [self.documents(shard), *(self.scores(method, shard) for method in self.findings)]
            return all(self.at(path).exists() for path in paths)

        return [shard for shard in self.plan.shards if not is_finished(shard)]


def plan_run(
    store: Store, settings: AuditSettings, checked: Checked, staged: Staged, labels: Labels, worker_count: int
) -> Run:
    run_id = short_hash(
        {
            "format": FORMAT,
            "audit": settings.name,
            "model": checked.model.fingerprint,
            "rows": [part.part_id for part in staged.parts],
            "labels": labels.model_dump(),
            "targets": checked.targets,  # so that a run never compares explanations of different classes
            "max_length": checked.max_length,
            "long": settings.long,
            "head": [checked.head, checked.choices.thresholds],
            "precision": settings.precision,
            "engine": settings.engine,
        }
    )
    proposed = Plan(
        run_id=run_id,
        created_at=datetime.now(UTC),
        parts=staged.parts,
        row_count=staged.row_count,
        shard_size=settings.shard_size or _shard_size(staged, checked, worker_count),
        classes=checked.classes,
        labels=labels,
        max_length=checked.max_length,
        precision=checked.precision,
        engine=checked.engine,
    )
    path = store.root / store.run(run_id) / "plan.json"
    publish_text(path, proposed.model_dump_json(indent=1))
    is_in_series = settings.name is not None and settings.limit is None
    series = f"series/{short_hash(settings.name, checked.model.fingerprint)}" if is_in_series else None
    return Run(store, read_record(path, Plan), checked, checked.methods, settings.seed, series)


def _shard_size(staged: Staged, checked: Checked, worker_count: int) -> int:
    characters = sum(part.character_count for part in staged.parts) / staged.row_count
    tokens = characters / _CHARACTERS_PER_TOKEN + 2
    if checked.choices.long != "windows":
        tokens = checked.max_length if checked.reads_images else min(tokens, checked.max_length)
    by_time = int(_SHARD_TOKENS["gpu" if checked.gpu_count else "cpu"] / tokens)
    by_time = min(by_time, _MOST_SHARD_IMAGES) if checked.reads_images else by_time
    by_count = -(-staged.row_count // max(_LEAST_SHARD_COUNT, 4 * worker_count))
    return max(_LEAST_SHARD_ROWS, min(by_time, by_count))
