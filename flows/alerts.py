"""The last step of an audit: look for drift, judge the run, and tell those who have not been told."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from saliency_ops.basics.errors import RunError, TooManyFailed
from saliency_ops.flows.artifacts import show_text
from saliency_ops.flows.notifications import EVENTS, load_block, send
from saliency_ops.flows.steps import step
from saliency_ops.tasks.alerts.findings import AlertFinding, Fired
from saliency_ops.tasks.alerts.judging import judge_run, look_for_drift
from saliency_ops.tasks.alerts.messages import Origin
from saliency_ops.tasks.alerts.receipts import Receipts
from saliency_ops.tasks.alerts.rules import FailedRows
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.runtime import notice, waiting
from saliency_ops.tasks.settings import AuditSettings


def check_blocks(settings: AuditSettings) -> None:
    """Load each --notify block now, so that a missing one is found before the audit starts."""
    for name in settings.notify:
        load_block(name)


def raise_alerts(run: Run) -> Fired:
    if run.series or run.settings.baseline:
        step(look_for_drift)(run)
    return step(judge_alerts)(run) if parse_rules(run.settings) else Fired()


def judge_alerts(run: Run) -> Fired:
    with waiting("Judging the alerts"):
        findings = judge_run(run)
    if not findings:
        return Fired()
    fired = Fired(findings, _announce(run, findings))
    show_text(f"Alerts of run {run.plan.run_id}", "\n".join(fired.lines()))
    return fired


@contextmanager
def telling_of_failures(run: Run) -> Iterator[None]:
    """Send the failed-rows alert even when so many rows fail that the audit stops before it is judged."""
    try:
        yield
    except TooManyFailed:
        if any(isinstance(rule, FailedRows) for rule in parse_rules(run.settings)):
            message = f"More than {run.settings.max_failed * 100:g}% of the rows failed, and so did the audit."
            for problem in _announce(run, [AlertFinding(FailedRows.name, message)]):
                notice(problem)
        raise


def _announce(run: Run, findings: Sequence[AlertFinding]) -> list[str]:
    """The receipt follows the message, so a crash between them repeats it and never loses it."""
    window = run.plan.window and str(run.plan.window)
    origin = Origin(run.plan.run_id, run.settings.audit_name, run.settings.model, window, str(run.store))
    receipts, problems = Receipts(run), []
    for recipient in [EVENTS, *run.settings.notify]:
        if untold := receipts.untold(recipient, findings):
            try:
                send(recipient, origin, untold)
                receipts.note(recipient, untold)
            except RunError as error:
                problems.append(f"{error} The same audit tries again.")
    return problems
