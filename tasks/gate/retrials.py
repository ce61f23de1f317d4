"""Try a finding's cue or identity on both models, with the very same changed texts.

Each audit tests only the cues that its own explainer nominates, and a verdict near its threshold can go either way. So
that one run has a finding and the other has not says nothing of which model leans on the cue more.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from saliency_ops.tasks.audit.nodes import Setup
from saliency_ops.tasks.audit.originals import for_job
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.pool.jobs import Job
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import Damaged, paths

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

_VERSION = 1
_TEXTS = pa.list_(pa.string())
# `members` are the two that an identity's swap exchanges. No cue is named, so `forget` has only rows to drop.
_SCHEMA = pa.schema({"number": pa.int32(), "row_index": pa.int64(), "members": _TEXTS, "classes": _TEXTS})


@dataclass(frozen=True)
class Retrial:
    action: str  # insertion, removal or swap
    words: list[str]  # of the cue, or the one identity
    rows: list[int]  # those that are changed
    holders: list[int]  # which show how an inserted cue is typed, and where
    typed: list[str]  # a suspect as the user typed it, in case no document holds it


@dataclass(frozen=True)
class _RetrialJob(Job):
    run: Run
    retrials: list[Retrial]
    path: str

    def perform(self, worker: "Worker") -> None:
        self.run.store.publish_table(self.path, pa.Table.from_pylist(list(self._results(worker)), _SCHEMA))

    def _results(self, worker: "Worker") -> Iterator[dict[str, object]]:
        from saliency_ops.evaluation.games import finite_outputs
        from saliency_ops.tasks.gate.changes import changes

        for number, retrial in enumerate(self.retrials):
            made = list(changes(worker, self.run, retrial))
            for change, outputs in zip(
                made, finite_outputs(worker.model, [each.variant for each in made]), strict=True
            ):
                if np.isfinite(outputs).all():
                    classes = worker.head.describe(change.variant.example, outputs).classes
                    yield {"number": number, "row_index": change.row, "members": change.members, "classes": classes}


def retried(run: Run, keeper: Run, retrials: list[Retrial], pool: Pool) -> pa.Table:
    """What this run's model predicts for the changed texts. It is stored with `keeper`, for the next check to find."""
    name = short_hash(_VERSION, run.plan.run_id, run.settings.seed, [*map(asdict, retrials)])
    store, path = run.store, keeper.plan.paths.results(f"check-{name}").table("retrials")
    with suppress(FileNotFoundError, Damaged):
        return store.read_table(path)
    store.delete(store.list(paths.folder_of(path)))  # no manifest lists it, so `verify` would not mend it
    read = sorted({row for each in retrials for row in (*each.rows, *each.holders)})
    job = _RetrialJob("The retrial", sum(len(each.rows) for each in retrials), for_job(run, read), retrials, path)
    pool.run(f"Trying the findings on {run.settings.model}", Setup.of(run), [job])
    return store.read_table(path)
