"""A store's runs, finished or not, and the state of each."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.run import read_plans, requested_runs
from saliency_ops.tasks.audit.stages import STAGES
from saliency_ops.tasks.audit.timing import StageRow, busy_share, stage_rows, tokens_per_second
from saliency_ops.tasks.store import Attempt, Store, current_entries, newest_manifests, paths, read_attempts
from saliency_ops.tasks.store.run_ids import whole_id


@dataclass(frozen=True)
class Standing:
    """A row of `saliency runs`."""

    run_id: str
    audit: str | None
    model: str
    window: str | None
    state: str
    rows: int
    coverage: float  # the share of the rows whose shards are finished
    failed: int | None
    docs_per_second: float | None
    started_at: datetime
    series_id: str | None
    error: str | None
    tokens_per_second: int | None
    busy_share: float | None


class Inventory:
    """Listing every run's files is slow, so it knows a run with no manifest or attempt only from `more_runs`."""

    def __init__(self, store: Store, more_runs: Collection[str] = ()) -> None:
        self.store = store
        self.attempts = read_attempts(store)
        self.entries = current_entries(store)
        self.manifests = newest_manifests(store)
        self.live = [each for each in self.attempts.values() if each.is_live()]
        self._attempts_on = defaultdict[str | None, list[Attempt]](list)
        for attempt in self.attempts.values():
            self._attempts_on[attempt.run_id].append(attempt)
        self.plans = read_plans(store, filter(None, {*self.manifests, *self._attempts_on, *more_runs}))

    def is_live(self, run_id: str) -> bool:
        return any(each.run_id == run_id for each in self.live)

    def last_start(self, plan: Plan) -> datetime:
        return max((each.started_at for each in self._attempts_on[plan.run_id]), default=plan.created_at)

    def is_superseded(self, plan: Plan) -> bool:
        """A run that began after the current one is not superseded: it has yet to take that one's place."""
        entry = self.entries.get(plan.log or "")
        return entry is not None and entry.run_id != plan.run_id and self.last_start(plan) <= entry.read_at

    def standing(self, plan: Plan) -> Standing:
        attempts, manifest = self._attempts_on[plan.run_id], self.manifests.get(plan.run_id)
        state, seconds = self._state(plan), sum(each.explaining_seconds for each in attempts if each.explained_count)
        is_finished = state == "done" or (state in ("superseded", "retired") and manifest is not None)
        return Standing(
            run_id=plan.run_id,
            audit=plan.audit,
            model=manifest.run.model if manifest else plan.model,
            window=plan.window,
            state=state,
            rows=manifest.run.doc_count if manifest else plan.row_count,
            coverage=1.0 if is_finished else self._coverage(plan),
            failed=manifest.run.failed_count if manifest else None,
            docs_per_second=round(sum(each.explained_count for each in attempts) / seconds, 1) if seconds else None,
            started_at=plan.created_at.replace(microsecond=0),
            series_id=plan.series_id,
            error=attempts[-1].error if state == "failed" else None,
            tokens_per_second=tokens_per_second(attempts),
            busy_share=busy_share(attempts),
        )

    def stages(self, plan: Plan) -> list[StageRow]:
        return stage_rows(self._attempts_on[plan.run_id])

    def _state(self, plan: Plan) -> str:
        manifest, attempts = self.manifests.get(plan.run_id), self._attempts_on[plan.run_id]
        if self.is_live(plan.run_id):
            return "running"
        if manifest and manifest.is_retired:
            return "retired"
        if self.is_superseded(plan):
            return "superseded"
        entry, last = self.entries.get(plan.log or ""), attempts[-1].state if attempts else "done"
        is_shown = manifest and (plan.log is None or (entry and entry.run_id == plan.run_id))
        if is_shown and (last == "done" or not self._awaits_commit(plan)):
            return "done"
        return "failed" if last == "failed" else "interrupted"

    def _awaits_commit(self, plan: Plan) -> bool:
        """More has been asked of the run since its newest manifest."""
        asked, committed = (
            max((status.st_mtime for status in self.store.list(folder).values()), default=0)
            for folder in (plan.paths.requests, paths.manifests(plan.run_id))
        )
        return asked > committed

    def _coverage(self, plan: Plan) -> float:
        """Rounded down, so that only a finished run shows 1."""
        if not (runs := requested_runs(self.store, plan.run_id)):
            return 0.0
        left = {each.job: len(each.rows or ()) for stage in STAGES if stage.explains for each in stage.missing(runs[0])}
        return (plan.row_count - sum(left.values())) * 1000 // plan.row_count / 1000


def all_run_ids(store: Store) -> set[str]:
    """Of runs in any state, even if all but one of their files are lost."""
    return set(filter(None, map(paths.run_of, store.versions(paths.RUNS, paths.MANIFESTS))))


def whole_ids(store: Store, typed: Collection[str]) -> list[str]:
    known = all_run_ids(store) if typed else set()
    return [whole_id(each, known) for each in typed]
