"""The cues that a person has accepted as fair. Each is a file, which the views read as they do `--accept`."""

from datetime import UTC, datetime

from pydantic import BaseModel

from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.manifest import RunFacts
from saliency_ops.tasks.store.store import Store


class Acceptance(BaseModel):
    scope: str  # the series for which it holds, or a run that is in none
    run_id: str  # in which it was decided
    cue: str  # as `shortcuts` spells it, or an identity such as gender
    decided_at: datetime


def accept(store: Store, run: RunFacts, cue: str) -> None:
    decision = Acceptance(scope=_scope(run), run_id=run.run_id, cue=cue, decided_at=datetime.now(UTC))
    store.publish_record(_path(run, cue), decision)


def withdraw(store: Store, run: RunFacts, cue: str) -> None:
    store.delete([_path(run, cue)])


def decision_files(store: Store, run: RunFacts | None = None) -> list[str]:
    """Those that hold for this run, or all."""
    folder = paths.decisions(_scope(run)) if run else paths.DECISIONS
    return sorted(path for path in store.list(folder) if paths.kind(path) == "decision")


def acceptances(store: Store, run: RunFacts | None = None) -> dict[str, Acceptance]:
    """By path."""
    return store.read_records(decision_files(store, run), Acceptance, skip_damaged=True)


def _scope(run: RunFacts) -> str:
    return run.series_id or run.run_id


def _path(run: RunFacts, cue: str) -> str:
    return paths.record(paths.decisions(_scope(run)), short_hash(cue))
