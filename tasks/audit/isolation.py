"""Find the documents that make a job fail, by trying it on fewer and fewer of them, and finish it without those."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from saliency_ops.basics.errors import TooManyFailed
from saliency_ops.tasks.audit.stage import StageJob
from saliency_ops.tasks.pool.jobs import ATTEMPTS, Fault, Job, Steps, attempts, given_up
from saliency_ops.tasks.runtime import counted, notice

_PIECES = 8  # each failure costs a worker's start, so not halves
_MOST_WITH_NO_PASS = 8


@dataclass
class Isolation:
    """Its probes write nothing, so a full disk is never blamed on a document."""

    most_failed: int
    _failed_count: int = 0

    def steps(self, job: Job) -> Steps[None]:
        assert isinstance(job, StageJob)
        if (fault := (yield from attempts(job))) is None:
            return
        if not fault.may_be_a_document or (yield _probe(job, [])):
            raise given_up(job, fault)
        notice(f"{job.name} failed {ATTEMPTS} times. Trying its documents apart.")
        search = _Search(job, fault)
        yield from search.among(job.rows, self)
        if fault := (yield from attempts(_without(job, search.culprits))):
            hint = " No single document is the cause. If memory is short, use fewer --workers."
            raise given_up(job, fault, "" if search.culprits else hint)

    def count(self, job: StageJob, row: int, fault: Fault) -> None:
        self._failed_count += 1
        if self._failed_count > self.most_failed:
            raise TooManyFailed(
                f"More than {counted(self.most_failed, 'document')} failed on their own, the last because"
                f" {fault.cause}. Finished work is kept; a higher --max-failed goes on without them."
            )
        outcome = "is marked as failed" if job.stage.explains else f"is left out of the {job.stage.name}"
        notice(f"Row {row} fails on its own, and {outcome}: {fault.cause}.")


@dataclass
class _Search:
    job: StageJob
    fault: Fault
    culprits: dict[int, str] = field(default_factory=dict)
    has_a_pass: bool = False

    def among(self, rows: Sequence[int], isolation: Isolation) -> Steps[None]:
        size = max(1, math.ceil(len(rows) / _PIECES))
        for piece in (rows[start : start + size] for start in range(0, len(rows), size)):
            if (fault := (yield from self._fails(piece))) is None:
                self.has_a_pass = True
            elif len(piece) > 1:
                yield from self.among(piece, isolation)
            elif (yield from self._is_confirmed(piece)):
                isolation.count(self.job, piece[0], fault)
                self.culprits[piece[0]] = f"it cannot be explained, even alone ({fault.cause})"
                if len(self.culprits) == _MOST_WITH_NO_PASS and not self.has_a_pass:
                    raise given_up(self.job, fault, " It fails on every document.")

    def _is_confirmed(self, alone: Sequence[int]) -> Steps[bool]:
        """It fails every time, while a job with no documents does not."""
        for _ in range(ATTEMPTS - 1):
            if (yield from self._fails(alone)) is None:
                return False
        return (yield from self._fails([])) is None

    def _fails(self, rows: Sequence[int]) -> Steps[Fault | None]:
        fault = yield _probe(self.job, rows)
        if fault and not fault.may_be_a_document:
            raise given_up(self.job, fault)
        return fault


def _without(job: StageJob, reasons: dict[int, str]) -> StageJob:
    return replace(job, run=replace(job.run, left_out=reasons))


def _probe(job: StageJob, rows: Sequence[int]) -> StageJob:
    others = dict.fromkeys(set(job.rows) - set(rows), "not in this probe")
    return replace(job, run=replace(job.run, store=job.run.store.dry_run(), left_out=others))
