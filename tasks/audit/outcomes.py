"""What became of each window of a backfill, or what it lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TextIO

import duckdb

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.tasks.audit.intake import take_in
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stages import STAGES
from saliency_ops.tasks.audit.work import all_outputs, unfinished_stages
from saliency_ops.tasks.runtime import Notices, write_table
from saliency_ops.tasks.settings import AuditSettings, NoData, Window
from saliency_ops.tasks.store import Store, current_entry, newest_manifest

FAILURES = InputError, RunError, OSError, duckdb.Error  # these end one window or one repair, and not the command


@dataclass(frozen=True)
class Outcome:
    window: str
    state: str  # done, up to date, labelled, no data, failed, or in a dry run: to do
    run_id: str = ""
    row_count: int = 0
    detail: str = ""
    report: str = ""  # its location, if there is one
    alerts: list[str] = field(default_factory=list)  # a line for each that fired
    undelivered: list[str] = field(default_factory=list)

    @classmethod
    def of_error(cls, window: Window, error: Exception) -> "Outcome":
        if isinstance(error, NoData):
            return cls(str(window), "no data")
        return cls(str(window), "failed", detail=first_line(error))


def write_outcomes(outcomes: Sequence[Outcome], out: TextIO) -> None:
    heads = ["window", "state", "run_id", "rows", "detail"] + (["report"] if any(o.report for o in outcomes) else [])
    rows = [(each.window, each.state, each.run_id, each.row_count, each.detail, each.report) for each in outcomes]
    write_table(heads, [row[: len(heads)] for row in rows], out)


def foresee(settings: AuditSettings, resolved: Resolved, windows: Sequence[Window]) -> Iterator[Outcome]:
    """Plans each window as a backfill would, on a store that keeps nothing."""
    store, notices = Store.at(settings.store), Notices()
    for window in windows:
        try:
            run = take_in(store.dry_run(), settings.of_window(window), resolved, 1, notices)
            lacks = ", ".join(_lacks(run))
            yield Outcome(str(window), "to do" if lacks else "up to date", run.plan.run_id, run.plan.row_count, lacks)
        except FAILURES as error:
            yield Outcome.of_error(window, error)


def _lacks(run: Run) -> list[str]:
    current = current_entry(run.store, run.plan.log) if run.plan.log else None
    lacks = [f"a run in place of {current.run_id}"] if current and current.run_id != run.plan.run_id else []
    if not run.plan.has_begun(run.store):
        return lacks or ["everything"]
    lacks += [what for stage, seen, missing in unfinished_stages(run) for what in stage.describe(seen, missing)]
    for stage in STAGES:
        run = stage.advance(run, Notices(is_silent=True))
    manifest = newest_manifest(run.store, run.plan.run_id)
    own = {output.path for output in all_outputs(run) if output.table and not output.has_expired}
    is_committed = manifest and manifest.originals >= own and (current or not run.plan.log)
    return list(dict.fromkeys(lacks)) or ([] if is_committed else ["its commit"])
