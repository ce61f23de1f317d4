"""One run as the pages need it. Most of them read only a few shards, so their time does not grow with the run."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar
from zoneinfo import ZoneInfo

from saliency_ops.basics.errors import RunError
from saliency_ops.basics.heads import ONE_CLASS_A_ROW
from saliency_ops.problems.cues import pattern_of
from saliency_ops.redaction.redactor import Redactor
from saliency_ops.sql import Row
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.run import read_plans
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.inputs import ReportInputs
from saliency_ops.tasks.report.settled import settle_findings
from saliency_ops.tasks.report.verdict import Verdict
from saliency_ops.tasks.settings import MIN_DOC_COUNT, AuditSettings
from saliency_ops.tasks.settings.cues import pair_of
from saliency_ops.tasks.store import REPAIR, Manifest, StoredFile, paths
from saliency_ops.tasks.store.manifest import RunFacts
from saliency_ops.tasks.store.query import open_manifests

if TYPE_CHECKING:
    from saliency_ops.tasks.explorer.shelf import Shelf

T = TypeVar("T")
_BY_SHARD = "documents", "scores", "entities"
_BEST_EXPLAINERS = "gates", "learned"


@dataclass(eq=False)
class ShownRun:
    shelf: "Shelf"
    manifest: Manifest
    is_current: bool

    @property
    def facts(self) -> RunFacts:
        return self.manifest.run

    @property
    def run_id(self) -> str:
        return self.facts.run_id

    @property
    def day(self) -> date | None:
        """On which its window starts."""
        start = self.facts.window_start
        return start.astimezone(ZoneInfo(self.facts.timezone or "UTC")).date() if start else None

    @property
    def windows(self) -> list["ShownRun"]:
        """The current runs of its series, the latest first, if that has windows."""
        return [each for each in self.shelf.series[self.facts.series_id] if each.is_current and each.day and self.day]

    @cached_property
    def plan(self) -> Plan:
        if not (plans := read_plans(self.shelf.store, [self.run_id])):
            raise RunError(f"Run {self.run_id} has lost its plan. {REPAIR}")
        return plans[self.run_id]

    @cached_property
    def redactor(self) -> Redactor:
        return AuditSettings.model_validate(self.facts.settings).redactor()

    @cached_property
    def explainers(self) -> list[str]:
        stored = {file.explainer for file in self.manifest.files if file.table == "token_sums" and file.explainer}
        return sorted(stored, key=lambda each: (each.partition(":")[0] not in _BEST_EXPLAINERS, each))

    @property
    def kept(self) -> list[str]:
        return sorted(self.facts.settings.get("keep", ()))

    @property
    def has_two_classes(self) -> bool:
        return len(self.facts.classes) == 2 and self.facts.head in ONE_CLASS_A_ROW

    @cached_property
    def has_images(self) -> bool:
        return bool(self.rows("report/size", shards=[0])[0]["has_images"])

    @cached_property
    def verdict(self) -> Verdict:
        with self.opened() as context:
            settle_findings(context.views)
            return context.verdict

    @cached_property
    def cues(self) -> list[Row]:
        """Its rows of the view `shortcuts`."""
        return self.rows("explorer/cues")

    def tested(self, cue: str) -> list[Row]:
        """Those of one cue: a row for each class that it was tried for."""
        return [each for each in self.cues if each["word"] == cue]

    def phrases(self, cue: str) -> list[list[str]]:
        """The words of a word or phrase as this run stores them, or of each half of a pair. A pattern has none."""
        parts = () if pattern_of(cue) else pair_of(cue) or [cue]
        return list(filter(None, map(self.redactor.split_words, parts)))

    def shards_of(self, rows: Iterable[int]) -> set[int]:
        return {row // self.plan.shard_size for row in rows}

    def rows(self, query: str, shards: Collection[int] | None = None, **values: object) -> list[Row]:
        with self.opened(shards) as context:
            return context.query(query, **values).rows

    @contextmanager
    def opened(self, shards: Collection[int] | None = None) -> Iterator[Context]:
        """With `shards`, the views show only the documents of those."""
        manifest, store = self.manifest if shards is None else self.narrowed(shards), self.shelf.store
        inputs = ReportInputs(store, manifest, [], self.facts.settings.get("min_doc_count", MIN_DOC_COUNT))
        with open_manifests(store, [manifest]) as views:
            yield Context(views, inputs, shows_details=True)

    @contextmanager
    def quoting(self, rows: Iterable[int], explainer: str = "") -> Iterator[Context]:
        """For the report's excerpts of these rows, by that explainer if the run has it, or else by its first."""
        with self.opened(self.shards_of(rows)) as context:
            context.explainers = [explainer] if explainer in self.explainers else self.explainers[:1]
            context.has_words = bool(context.explainers) and not self.has_images
            yield context

    def narrowed(self, shards: Collection[int]) -> Manifest:
        files = {file.path: file for shard in (None, *shards) for file in self._files.get(shard, [])}
        return Manifest(run=self.facts, files=list(files.values()))

    @cached_property
    def _files(self) -> dict[int | None, list[StoredFile]]:
        """By the shard whose documents they hold. Under None are those of the whole run."""
        found, shards_by_part = defaultdict[int | None, list[StoredFile]](list), defaultdict[str, list[int]](list)
        for part, first in self.plan.placed_parts():
            size = self.plan.shard_size
            shards_by_part[part.part_id] += range(first // size, (first + part.row_count - 1) // size + 1)
        for file in self.manifest.files:
            name = paths.name_of(file.path)
            own = [int(name)] if file.table in _BY_SHARD and name.isdecimal() else [None]
            for shard in shards_by_part[name] if file.table == "corpus" else own:
                found[shard].append(file)
        return found


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]
