"""The backfill: one audit for each window, all on the same workers. A window that fails does not stop the others."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from io import StringIO

from prefect import flow

from saliency_ops.basics.errors import Alert, RunError, first_line
from saliency_ops.flows.alerts import check_blocks
from saliency_ops.flows.artifacts import show_text
from saliency_ops.flows.audit import audit_window
from saliency_ops.flows.late_labels import join_late_labels, judge_labelled
from saliency_ops.flows.launch import Launch, launched
from saliency_ops.flows.steps import step
from saliency_ops.tasks.audit.outcomes import FAILURES, Outcome, write_outcomes
from saliency_ops.tasks.audit.overlap import Place, overlapped
from saliency_ops.tasks.report.absent_words import absent_word_notices
from saliency_ops.tasks.runtime import counted, notice
from saliency_ops.tasks.settings import BackfillSettings, Window

_LABELS = "late labels"  # in the place of a window, if they cannot be joined


class WindowsFailed(RunError):
    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        failed = [each for each in outcomes if each.state == "failed"]
        if failed[0].window == _LABELS and len(failed) == 1:
            super().__init__(f"The windows are audited, but the late labels could not be joined. {failed[0].detail}")
        else:
            failed, windows = ([each for each in own if each.window != _LABELS] for own in (failed, outcomes))
            super().__init__(
                f"{len(failed):,} of {len(windows):,} windows failed, and the same command tries them again. The first"
                f" is {failed[0].window}: {failed[0].detail}"
            )
        self.outcomes = outcomes


@flow(name="saliency-backfill", persist_result=False)
def backfill(settings: BackfillSettings) -> list[Outcome]:
    """Audit a range of windows. `settings` holds the options of `saliency backfill`."""
    with launched(settings := settings.settled(), settings.windows()) as launch:
        return run_backfill(settings, launch)


def run_backfill(settings: BackfillSettings, launch: Launch) -> list[Outcome]:
    check_blocks(settings)
    launch.open_store(settings)
    outcomes, windows = [], settings.windows()

    def audited(window: Window, place: Place) -> Outcome:
        try:
            return audit_window(settings.of_window(window), launch, place)
        except FAILURES as error:
            return Outcome.of_error(window, error)

    with closing(overlapped(launch.pool, windows, audited)) as finished:
        for number, (outcome, window) in enumerate(zip(finished, windows, strict=True), 1):
            outcomes.append(outcome)
            notice(f"Window {window} ({number:,} of {len(windows):,}): {outcome.state}. {outcome.detail}".strip())
            for line in outcome.alerts:
                notice(f"  {line}")
    usage = launch.pool.usage
    outcomes = _with_late_labels(settings, launch, outcomes)
    if (settings.accept or settings.suspect) and (run_ids := [each.run_id for each in outcomes if each.run_id]):
        launch.notices.give(absent_word_notices(launch.store, *run_ids))
    write_outcomes(outcomes, text := StringIO())
    if usage.busy and launch.pool.has_ray:
        notice(about_workers := f"The workers were busy for {usage.share:.0%} of the time in which they were ready.")
        text.write(f"\n{about_workers}\n")
    show_text("Windows", text.getvalue())
    if any(each.state == "failed" for each in outcomes):
        raise WindowsFailed(outcomes)
    return outcomes


def _with_late_labels(settings: BackfillSettings, launch: Launch, outcomes: list[Outcome]) -> list[Outcome]:
    """Labelled windows outside the range come first. Labels that cannot be read do not silence the windows' alerts."""
    by_window, others = {each.window: each for each in outcomes}, []
    try:
        if labelling := settings.late_labelling():
            step(join_late_labels)(labelling, launch.notices)
    except FAILURES as error:
        others.append(Outcome(_LABELS, "failed", detail=first_line(error)))
    for outcome in judge_labelled(settings, launch):
        own = by_window.get(outcome.window)
        for line in outcome.alerts:
            if not (own and line in own.alerts):
                notice(f"Window {outcome.window}, with its late labels: {line}")
        if own is None:
            others.append(outcome)
        elif own.run_id == outcome.run_id:
            by_window[own.window] = replace(outcome, state="done") if own.state == "done" else outcome
    return [*others, *by_window.values()]


def raise_fired(outcomes: Sequence[Outcome]) -> None:
    if fired := [each for each in outcomes if each.alerts]:
        count = f"{len(fired):,} of {counted(len(outcomes), 'window')}"
        raise Alert(f"Alerts fired in {count}, last in {fired[-1].window}. The view `alerts` has all the findings.")
