"""A store's runs, finished or not, and the state of each."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from saliency_ops.tasks.attempts import Attempt, read_attempts
from saliency_ops.tasks.plan import Plan
from saliency_ops.tasks.requests import read_requests
from saliency_ops.tasks.series import current_entries
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import MANIFESTS, newest_manifests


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


class Inventory:
    def __init__(self, store: Store, more_runs: Iterable[str] = ()) -> None:
        self.store = store
        self.attempts = read_attempts(store)
        self.entries = current_entries(store)
        self.manifests = newest_manifests(store)
        self.live = [each for each in self.attempts.values() if each.is_live()]
        self._attempts_on = defaultdict[str | None, list[Attempt]](list)
        for attempt in self.attempts.values():
            self._attempts_on[attempt.run_id].append(attempt)
        paths = [f"{store.run(each)}/plan.json" for each in {*self.manifests, *self._attempts_on, *more_runs} if each]
        plans = sorted(store.read_records(paths, Plan).values(), key=lambda plan: plan.created_at)
        self.plans = {plan.run_id: plan for plan in plans}

    def is_live(self, run_id: str) -> bool:
        return any(each.run_id == run_id for each in self.live)

    def is_superseded(self, plan: Plan) -> bool:
        """A run that began after the current one has only not taken its place yet."""
        entry = self.entries.get(plan.log or "")
        if entry is None or entry.run_id == plan.run_id:
            return False
        starts = [each.started_at for each in self._attempts_on[plan.run_id]]
        return max(starts, default=plan.created_at) <= entry.read_at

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
            series_id=plan.log and plan.log.split("/")[1],
            error=attempts[-1].error if state == "failed" else None,
        )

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
        if is_shown and (last == "done" or not self._awaits_commit(plan.run_id)):
            return "done"
        return "failed" if last == "failed" else "interrupted"

    def _awaits_commit(self, run_id: str) -> bool:
        """More has been asked of it since its newest manifest."""
        asked, committed = (
            max((status.st_mtime for status in self.store.list(folder).values()), default=0)
            for folder in (f"{self.store.run(run_id)}/requests", f"{MANIFESTS}/{run_id}")
        )
        return asked > committed

    def _coverage(self, plan: Plan) -> float:
        if not (requests := read_requests(self.store, plan.run_id)):
            return 0.0
        left = sum(len(plan.rows(shard)) for shard in requests[0].run(self.store).unfinished_shards())
        return (plan.row_count - left) * 1000 // plan.row_count / 1000


def runs_in(paths: Iterable[str]) -> set[str]:
    return {path.split("/")[1] for path in paths if path.startswith("runs/") and path.count("/") > 1}
