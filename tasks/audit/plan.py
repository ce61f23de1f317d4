"""A run's frozen plan, and how it gets its id."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.audit.resolved import LEARNED, Resolved
from saliency_ops.tasks.audit.rules import rules_for
from saliency_ops.tasks.audit.series import Series
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Part, Store, paths
from saliency_ops.tasks.store.parts import placed_parts, read_rows

_CHARACTERS_PER_TOKEN = 4
# About a minute or two of the default explainers on a base-sized model.
_SHARD_TOKENS = {"cpu": 50_000, "gpu": 4_000_000}
_LEAST_SHARD_COUNT, _SHARDS_PER_WORKER = 8, 4
_LEAST_SHARD_ROWS = 16
# `learned` tells a newly common word by its count in the shard, so it gets larger ones, which it can afford.
_LEARNED_SHARD_ROWS, _LEARNED_SHARD_FACTOR = 1000, 4
_MOST_SHARD_IMAGES = 512  # a shard's pixels are all in memory
_TRIED_ROWS, _ROWS_A_CALL, _COMPARED_DECIMALS = 200, 10, 4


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
    rules: dict[str, int] | None = None  # None if the first release made it
    basis: str = ""  # a hash of all but the rows: runs that share it give equal rows equal results
    audit: str | None = None
    model: str = ""
    window: str | None = None
    log: str | None = None  # the folder that names its window's current run

    @property
    def paths(self) -> paths.RunPaths:
        return paths.RunPaths(self.run_id)

    @property
    def series_id(self) -> str | None:
        return paths.WindowPaths.of_log(self.log).series_id if self.log else None

    @property
    def shards(self) -> range:
        return range(math.ceil(self.row_count / self.shard_size))

    def rows(self, shard: int) -> range:
        return range(self.row_count)[shard * self.shard_size : (shard + 1) * self.shard_size]

    @property
    def piece_ids(self) -> list[str]:
        return _piece_ids(self.parts)

    def placed_parts(self) -> Iterator[tuple[Part, int]]:
        """Each with the index of its first row."""
        return placed_parts(self.parts)

    def indexes_of(self, places: Mapping[str, Sequence[int]]) -> list[int]:
        """The run's indexes of rows that are given by part."""
        return [first + row for part, first in self.placed_parts() for row in places.get(part.part_id, [])]

    def has_begun(self, store: Store) -> bool:
        return bool(store.list(paths.folder_of(self.paths.documents(0))))

    def most_failed(self, share: float) -> int:
        return math.ceil(round(share * self.row_count, 6))


def propose_plan(
    store: Store,
    settings: AuditSettings,
    resolved: Resolved,
    series: Series | None,
    parts: list[Part],
    labels: Labels,
    worker_count: int,
) -> Plan:
    """The keys that are hashed here must never change, or stored runs would lose their ids."""
    window, precision = settings.chosen_window(), resolved.precision
    if series and window:
        inherited = series.inherit(store, "precision", precision)
        precision = inherited if settings.precision == "auto" else precision
    basis: dict[str, object] = {
        "format": 1,
        "model": resolved.model_id,
        "targets": resolved.targets,  # so that a run never compares explanations of different classes
        "max_length": resolved.max_length,
        "long": settings.long,
        "head": [resolved.head, resolved.choices.thresholds],
    }
    if resolved.choices.foil is not None:
        basis["foil"] = resolved.choices.foil
    if rules := rules_for(store, parts, resolved.markers or []):
        basis["rules"] = rules
    if resolved.model.source.function:
        basis["answers"] = _answers(store, parts, resolved)
    if redactor := settings.recordable().redactor():  # the pieces' ids tell whatever a withheld pattern changes
        basis["redact"] = [*redactor.kinds, *redactor.patterns]
    identity = {
        "audit": settings.audit_name,
        "series": series and series.series_id,
        "window": window and [window.start.isoformat(), window.end.isoformat()],
        "rows": _piece_ids(parts),
        "labels": labels.model_dump(),
        "precision": settings.precision,
        "engine": settings.engine,
    }
    return Plan(
        run_id=short_hash(basis | identity),
        created_at=datetime.now(UTC),
        parts=parts,
        row_count=sum(part.row_count for part in parts),
        shard_size=settings.shard_size or _shard_size(parts, resolved, worker_count),
        classes=resolved.classes,
        labels=labels,
        max_length=resolved.max_length,
        precision=precision,
        engine=resolved.engine,
        rules=rules,
        basis=short_hash(basis, precision, resolved.engine),
        audit=settings.audit_name,
        model=settings.model,
        window=str(window) if window else None,
        log=series.paths.log if series else None,
    )


def _piece_ids(parts: Sequence[Part]) -> list[str]:
    """They stand for the rows, however those are packed."""
    return [piece_id for part in parts for piece_id in part.contents]


def _answers(store: Store, parts: Sequence[Part], resolved: Resolved) -> list[list[float]]:
    """A function's file stays the same when the weights that it loads change. Its answers on some rows do not."""
    from saliency_ops.models.functions import load_function

    total = sum(part.row_count for part in parts)
    staged = read_rows(store, parts, range(0, total, math.ceil(total / _TRIED_ROWS)))
    texts = [
        (row["text"], row["text_pair"]) if row["text_pair"] else row["text"] for row in staged if not row["reason"]
    ]
    function, answers = load_function(resolved.model.source), []
    for start in range(0, len(texts), _ROWS_A_CALL):
        with suppress(InputError):  # the row's shard will record why
            answers += function(texts[start : start + _ROWS_A_CALL]).round(_COMPARED_DECIMALS).tolist()
    return answers


def mean_tokens(parts: Sequence[Part]) -> float:
    """An estimate for a whole row, before any is tokenised."""
    characters, rows = sum(part.character_count for part in parts), sum(part.row_count for part in parts)
    return characters / rows / _CHARACTERS_PER_TOKEN + 2


def tokens_read(parts: Sequence[Part], resolved: Resolved) -> float:
    """The same for as much of a row as the model reads."""
    if resolved.choices.long == "windows":
        return mean_tokens(parts)
    return resolved.max_length if resolved.reads_images else min(mean_tokens(parts), resolved.max_length)


def _shard_size(parts: list[Part], resolved: Resolved, worker_count: int) -> int:
    row_count, tokens = sum(part.row_count for part in parts), tokens_read(parts, resolved)
    by_time = int(_SHARD_TOKENS["gpu" if resolved.gpu_count else "cpu"] / tokens)
    by_time = min(by_time, _MOST_SHARD_IMAGES) if resolved.reads_images else by_time
    by_count = math.ceil(row_count / max(_LEAST_SHARD_COUNT, _SHARDS_PER_WORKER * worker_count))
    size = max(_LEAST_SHARD_ROWS, min(by_time, by_count))
    if any(each.name == LEARNED for each in resolved.explainers):
        wanted = max(size, min(_LEARNED_SHARD_ROWS, _LEARNED_SHARD_FACTOR * by_time))
        return math.ceil(row_count / max(1, row_count // wanted))  # so that the last is not a small one
    return size
