"""The backfill: one audit for each window, all on the same workers. A window that fails does not stop the others."""

from collections.abc import Sequence
from io import StringIO

import duckdb
from prefect import flow

from saliency_ops.errors import InputError, RunError, first_line
from saliency_ops.flows.alerts import check_blocks
from saliency_ops.flows.artifacts import show_text
from saliency_ops.flows.audit import audit_on
from saliency_ops.tasks import work
from saliency_ops.tasks.checked import Checked
from saliency_ops.tasks.outcomes import Outcome, write_outcomes
from saliency_ops.tasks.settings import AuditSettings, BackfillSettings
from saliency_ops.tasks.terminal import Notices, notice
from saliency_ops.tasks.windows import NoData, Window


class WindowsFailed(RunError):
    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        failed = [each for each in outcomes if each.state == "failed"]
        super().__init__(
            f"{len(failed):,} of {len(outcomes):,} windows failed, and the same command tries them again. The first is"
            f" {failed[0].window}: {failed[0].detail}"
        )
        self.outcomes = outcomes


@flow(name="saliency-backfill", persist_result=False)
def backfill(settings: BackfillSettings, checked: Checked) -> list[Outcome]:
    outcomes = audit_windows(settings, checked, settings.windows())
    raise_failures(outcomes)
    return outcomes


def audit_windows(settings: AuditSettings, checked: Checked, windows: Sequence[Window]) -> list[Outcome]:
    outcomes, notices = [], Notices()
    check_blocks(settings)
    with work.open_pool(settings, checked) as (pool, checked):
        for number, window in enumerate(windows, 1):
            try:
                audited = audit_on(pool, settings.of_window(window), checked, notices)
                state = "done" if audited.has_changed else "up to date"
                facts = audited.run_id, audited.row_count, str(audited.fired), audited.fired, audited.report
                outcomes.append(Outcome(str(window), state, *facts))
            except NoData:
                outcomes.append(Outcome(str(window), "no data"))
            except (InputError, RunError, OSError, duckdb.Error) as error:
                outcomes.append(Outcome(str(window), "failed", detail=first_line(error)))
            notice(
                f"Window {window} ({number:,} of {len(windows):,}): {outcomes[-1].state}. {outcomes[-1].detail}".strip()
            )
            for line in outcomes[-1].fired.lines():
                notice(f"  {line}")
    write_outcomes(outcomes, text := StringIO())
    show_text("Windows", text.getvalue())
    return outcomes


def raise_failures(outcomes: Sequence[Outcome]) -> None:
    if any(each.state == "failed" for each in outcomes):
        raise WindowsFailed(outcomes)
