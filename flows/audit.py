"""The audit: plan a run, go through the stages, and commit. Each step goes on from what the store holds."""

from contextlib import ExitStack
from functools import partial
from io import StringIO

import duckdb
from prefect import flow

from saliency_ops.flows.alerts import check_blocks, raise_alerts, telling_of_failures
from saliency_ops.flows.artifacts import ProgressBar, show_stages, show_text
from saliency_ops.flows.launch import Launch, launched
from saliency_ops.flows.steps import step
from saliency_ops.tasks.alerts.findings import Fired
from saliency_ops.tasks.audit.commit import commit_run, show_run
from saliency_ops.tasks.audit.copying import Actors
from saliency_ops.tasks.audit.intake import plan_run, read_in
from saliency_ops.tasks.audit.outcomes import Outcome
from saliency_ops.tasks.audit.overlap import PLAN, Place, side_by_side
from saliency_ops.tasks.audit.run import Run, record_request
from saliency_ops.tasks.audit.stage import Stage
from saliency_ops.tasks.audit.stages import BRANCHES, TRUNK
from saliency_ops.tasks.audit.timing import stage_rows, timed
from saliency_ops.tasks.audit.work import perform
from saliency_ops.tasks.labelling.inheriting import inherit_labels
from saliency_ops.tasks.report import publish_report
from saliency_ops.tasks.report.absent_words import absent_word_notices
from saliency_ops.tasks.report.summary import write_summary
from saliency_ops.tasks.runtime import notice, printable, waiting
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Attempt, paths, recorded
from saliency_ops.tasks.upkeep.erasure import finish_erasures
from saliency_ops.tasks.upkeep.turns import wait_for_prune

_READ = "read"


@flow(name="saliency-audit", persist_result=False)
def audit(settings: AuditSettings) -> tuple[str, Outcome]:
    """Explain a corpus, and store the results. `settings` holds the options of `saliency audit`."""
    with launched(settings := settings.settled()) as launch:
        return run_audit(settings, launch)


def run_audit(settings: AuditSettings, launch: Launch) -> tuple[str, Outcome]:
    """Returns the summary, and what became of the run."""
    check_blocks(settings)
    launch.open_store(settings)
    outcome = audit_window(settings, launch)
    if outcome.state != "done":
        notice("Nothing to do: the store already holds this audit.")
    launch.notices.give(
        absent_word_notices(launch.store, outcome.run_id) if settings.accept or settings.suspect else []
    )
    summary = step(summarise)(settings.store, outcome.run_id)
    return summary + (f"\nReport: {printable(outcome.report)}\n" if outcome.report else ""), outcome


def audit_window(settings: AuditSettings, launch: Launch, place: Place | None = None) -> Outcome:
    """`place` is its place among the windows that a backfill audits side by side."""
    store, pool, place = launch.store, launch.pool, place or Place()
    if not place.ahead:  # otherwise their commits do it
        finish_erasures(store)
    with ExitStack() as last_turn:
        with recorded(store) as recorder:
            attempt, worker_count = recorder.attempt, pool.shape.room()
            if launch.corpus.window == settings.chosen_window():  # its files were listed before the model was loaded
                attempt.started_at = launch.started_at
            wait_for_prune(store)
            with place.step(_READ, in_order=False), timed(attempt, _READ, pool) as timer:
                actors = Actors(pool, timer, is_alone=not place.ahead)
                intake = step(read_in, _READ)(store, settings, launch.resolved, launch.notices, launch.corpus, actors)
            with place.step(PLAN, in_order=True), timed(attempt, PLAN, pool):
                run = step(plan_run, PLAN)(store, settings, launch.resolved, worker_count, launch.notices, intake)
            attempt.run_id = run.plan.run_id
            recorder.save()
            wait_for_prune(store)  # one that began meanwhile did not know that this run is in use
            with telling_of_failures(run):
                run = _through_stages(run, launch, attempt, place)
                # A run is judged against the windows before it, and no later one may show until then.
                last_turn.enter_context(place.step("commit", in_order=True))
                has_worked = any(each.job_count for name, each in attempt.stages.items() if name != _READ)
                with timed(attempt, "commit", pool):
                    has_changed = step(commit)(run, attempt) or has_worked
            attempt.is_worth_keeping = has_changed
        with timed(attempt, "alerts", pool):
            fired = raise_alerts(run)
    with place.step("report", in_order=False), pool.driver, timed(attempt, "report", pool):
        outcome = _reported(run, "done" if has_changed else "up to date", fired)
    if has_changed:
        recorder.save()
        show_stages(f"Stages of run {run.plan.run_id}", stage_rows([attempt]))
    return outcome


def conclude(run: Run, state: str) -> Outcome:
    """Judge a committed run's alerts, and write its report."""
    return _reported(run, state, raise_alerts(run))


def _reported(run: Run, state: str, fired: Fired) -> Outcome:
    return Outcome(
        window=run.plan.window or "",
        state=state,
        run_id=run.plan.run_id,
        row_count=run.plan.row_count,
        detail=str(fired),
        report="" if run.settings.no_report else step(report)(run),
        alerts=fired.lines(),
        undelivered=list(fired.undelivered),
    )


def _through_stages(run: Run, launch: Launch, attempt: Attempt, place: Place) -> Run:
    def through(stages: list[Stage], run: Run) -> Run:
        for stage in stages:
            with place.step(stage.name, in_order=stage.is_inherited):
                run = step(run_stage, stage.name)(stage, run, launch, attempt)
        return run

    run = through(TRUNK, run)
    if launch.pool.has_several_workers:
        side_by_side(launch.pool, place, [partial(through, branch, run) for branch in BRANCHES])
    else:
        through([stage for branch in BRANCHES for stage in branch], run)
    return run


def run_stage(stage: Stage, run: Run, launch: Launch, attempt: Attempt) -> Run:
    with timed(attempt, stage.name, launch.pool, stage.explains) as timer:
        bar = ProgressBar(f"{stage.activity_in(run)} ({run.plan.window or 'the corpus'})", timer)
        try:
            perform(stage, run, launch.pool, watcher=bar)
        except duckdb.IOException:
            if not run.store.list(paths.ERASING):
                raise
            perform(stage, run, launch.pool, watcher=bar)  # an erasure replaced a file that the query was reading
        record_request(run := stage.advance(run, launch.notices))
    return run


def commit(run: Run, attempt: Attempt) -> bool:
    """Returns whether the store now shows anything that it did not before."""
    finish_erasures(run.store, attempt)  # rows may have been forgotten while the workers held them
    with waiting("Committing the run"):
        has_changed = commit_run(run)
        inherit_labels(run)
    finish_erasures(run.store, attempt)
    return show_run(run, attempt.started_at) or has_changed


def report(run: Run) -> str:
    with waiting("Writing the report"):
        return publish_report(run.store, run.plan.run_id)


def summarise(store: str, run_id: str) -> str:
    write_summary(store, run_id, text := StringIO())
    show_text(f"Summary of run {run_id}", text.getvalue())
    return text.getvalue()
