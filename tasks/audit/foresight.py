"""A dry run: what each window of a backfill lacks, found by planning it on a store that keeps nothing."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from saliency_ops.tasks.audit.intake import take_in
from saliency_ops.tasks.audit.outcomes import FAILURES, Outcome
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output
from saliency_ops.tasks.audit.stages import STAGES
from saliency_ops.tasks.audit.work import all_outputs, unfinished_stages
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.settings import AuditSettings, Window
from saliency_ops.tasks.store import Store, current_entry, newest_manifest


@dataclass(frozen=True)
class Foreseen:
    outcome: Outcome
    run: Run | None = None  # if it has work left
    reading_seconds: float = 0
    missing: dict[str, list[Output]] = field(default_factory=dict)  # by stage, if the run has begun
    has_begun: bool = False


def foresee(
    settings: AuditSettings, resolved: Resolved, windows: Sequence[Window], worker_count: int
) -> Iterator[Foreseen]:
    """The windows share that store, since later ones take their default explainer from the first."""
    store, notices = Store.at(settings.store).dry_run(), Notices()
    for window in windows:
        try:
            start = time.monotonic()
            run = take_in(store, settings.of_window(window), resolved, worker_count, notices)
            yield _foreseen(str(window), replace(run, originals={}), time.monotonic() - start)
        except FAILURES as error:
            yield Foreseen(Outcome.of_error(window, error))


def _foreseen(window: str, run: Run, reading_seconds: float) -> Foreseen:
    current = current_entry(run.store, run.plan.log) if run.plan.log else None
    lacks = [f"a run in place of {current.run_id}"] if current and current.run_id != run.plan.run_id else []
    missing = {}
    if has_begun := run.plan.has_begun(run.store):
        for stage, seen, outputs in unfinished_stages(run):
            lacks += stage.describe(seen, outputs)
            missing[stage.name] = outputs
        is_shown = bool(current or not run.plan.log)
        lacks = list(dict.fromkeys(lacks)) or ([] if is_shown and _is_committed(run) else ["its commit"])
    lacks = lacks if has_begun else lacks or ["everything"]
    outcome = Outcome(window, "to do" if lacks else "up to date", run.plan.run_id, run.plan.row_count, ", ".join(lacks))
    return Foreseen(outcome, run if lacks else None, reading_seconds, missing, has_begun)


def _is_committed(run: Run) -> bool:
    for stage in STAGES:
        run = stage.advance(run, Notices(is_silent=True))
    manifest = newest_manifest(run.store, run.plan.run_id)
    own = {output.path for output in all_outputs(run) if output.table and not output.has_expired}
    return manifest is not None and manifest.originals >= own
