"""Have the pool's actors copy a corpus's files into the store. Whatever they leave, the driver copies itself.

So an error is always the driver's own, and a corpus that only the driver can see needs nothing special.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from time import tzname

from saliency_ops.redaction.redactor import Redactor
from saliency_ops.tasks.corpus.bundles import Bundle, Version, versions_of
from saliency_ops.tasks.corpus.pieces import Copier
from saliency_ops.tasks.corpus.redaction import Redaction
from saliency_ops.tasks.corpus.staging import Helpers, Staged, Stager
from saliency_ops.tasks.corpus.timing import Span
from saliency_ops.tasks.pool.jobs import Job, Watcher, once
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.store import Store, paths
from saliency_ops.tasks.store.forgotten import Forgotten

ACTIVITY = "Reading the corpus"
# Less than this is copied in about the time that its job would take the driver. Opening a file costs a kB's time.
_LEAST_BYTES, _BYTES_TO_OPEN = 64 << 10, 1 << 10


@dataclass(frozen=True)
class CopyJob(Job):
    store: Store
    bundle: Bundle
    has_answers: bool
    has_entities: bool
    sight: str  # the driver's

    def perform(self, worker: object) -> tuple[Staged, list[Span]] | None:
        forgotten = Forgotten(self.store)
        if _sight(forgotten, self.bundle, versions_of(self.bundle.files)) != self.sight:
            return None
        redaction = Redaction(Redactor(), forgotten.pseudonym, self.has_answers, self.has_entities)
        return Stager(Copier(self.store, forgotten, redaction)).copy(self.bundle), self.bundle.spans


class Actors(Helpers):
    def __init__(self, pool: Pool, watcher: Watcher | None = None, is_alone: bool = True) -> None:
        """Unless it `is_alone`, the driver has other windows to work on meanwhile."""
        self._pool, self._watcher, self._least_jobs = pool, watcher, 2 if is_alone else 1
        self.turn = pool.driver

    def are_ready(self, store: Store) -> bool:
        return self._pool.has_workers or not store.list(paths.MANIFESTS)

    def copy(self, copier: Copier, bundles: Sequence[Bundle]) -> list[Staged | None]:
        results: list[Staged | None] = [None] * len(bundles)
        chosen = [index for index, bundle in enumerate(bundles) if _is_worth_a_job(bundle)]
        # A redacted run's real texts, and the key of its pseudonyms, stay in this process.
        if copier.redaction.redactor or not self._pool.is_parallel or len(chosen) < self._least_jobs:
            return results
        jobs = [_job(copier, bundles[index]) for index in chosen]
        for index, result in zip(chosen, self._pool.run(ACTIVITY, None, jobs, once, self._watcher), strict=True):
            if result:
                results[index], spans = result
                bundles[index].adopt_spans(spans)
        return results


def _job(copier: Copier, bundle: Bundle) -> CopyJob:
    name, redaction = f"Reading {bundle.files[0].file.name}", copier.redaction
    sight = _sight(copier.forgotten, bundle, bundle.versions)
    return CopyJob(name, 0, copier.store, bundle, redaction.has_answers, redaction.has_entities, sight)


def _is_worth_a_job(bundle: Bundle) -> bool:
    """An image, or a text that is a file, would be stored as a bad row by a node that cannot read it."""
    if any(each.columns.image or each.file.members for each in bundle.files):
        return False
    return sum(each.size + _BYTES_TO_OPEN for each in bundle.versions) >= _LEAST_BYTES


def _sight(forgotten: Forgotten, bundle: Bundle, versions: Sequence[Version]) -> str:
    """Equal for two processes that see the very same files and store, and that would keep the same rows out."""
    inodes = [each.file.path.stat().st_ino for each in bundle.files if isinstance(each.file.path, Path)]
    key = forgotten.pseudonym("") if forgotten else None  # ids that a redacted run has forgotten are known only by it
    zones = (
        tzname if any(each.timing or each.filter or each.dating for each in bundle.files) else None
    )  # as in 9:00 EST
    return forgotten.digest(version("saliency-ops"), key, zones, versions, inodes)
