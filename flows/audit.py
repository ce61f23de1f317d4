"""The audit: corpus, plan, layers, scores, measures, shortcuts, manifest. Each goes on from what the store holds."""

from dataclasses import dataclass
from datetime import datetime
from io import StringIO

from prefect import flow

from saliency_ops.flows.alerts import check_blocks, raise_alerts, telling_of_failures
from saliency_ops.flows.artifacts import ProgressBar, show_text
from saliency_ops.flows.steps import step
from saliency_ops.tasks import work
from saliency_ops.tasks.alerts.findings import Fired
from saliency_ops.tasks.attempts import Attempt, recorded
from saliency_ops.tasks.checked import Checked
from saliency_ops.tasks.finish import finish_run
from saliency_ops.tasks.intake import take_in
from saliency_ops.tasks.layers import with_chosen_layers
from saliency_ops.tasks.plan import Run
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.report import publish_report
from saliency_ops.tasks.requests import record_request
from saliency_ops.tasks.reuse import find_reusable
from saliency_ops.tasks.sample import Sample, draw_sample
from saliency_ops.tasks.series import Entry
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.summary import write_summary
from saliency_ops.tasks.terminal import Notices, notice, printable, waiting

_ENOUGH_SHARDS_FOR = 1000  # workers


@dataclass(frozen=True)
class Audited:
    run_id: str
    row_count: int
    has_changed: bool
    fired: Fired
    report: str  # its location, if there is one


@flow(name="saliency-audit", persist_result=False)
def audit(settings: AuditSettings, checked: Checked) -> tuple[str, Fired]:
    """Returns the summary, and the alerts."""
    check_blocks(settings)
    with work.open_pool(settings, checked) as (pool, checked):
        audited = audit_on(pool, settings, checked, Notices())
    if not audited.has_changed:
        notice("Nothing to do: the store already holds this audit.")
    summary = summarise(settings, audited.run_id)
    return summary + f"\nReport: {printable(audited.report)}\n" * bool(audited.report), audited.fired


def audit_on(pool: Pool, settings: AuditSettings, checked: Checked, notices: Notices) -> Audited:
    store, job_count = Store.at(settings.store), pool.job_count
    with recorded(store) as recorder:
        attempt = recorder.attempt
        run = step(take_in)(store, settings, checked, pool.shape.count(_ENOUGH_SHARDS_FOR), notices)
        attempt.run_id = run.plan.run_id
        recorder.save()
        with telling_of_failures(run, settings):
            run = choose_layers(pool, run, settings, notices)
            explain_shards(pool, run, settings, attempt)
            sample = measure(pool, run, settings)
            try_shortcuts(pool, run, settings, sample)
            has_changed = commit(run, settings, sample, attempt.started_at) or pool.job_count > job_count
        attempt.is_worth_keeping = has_changed
    fired = raise_alerts(run, settings)
    return Audited(run.plan.run_id, run.plan.row_count, has_changed, fired, "" if settings.no_report else report(run))


@step
def choose_layers(pool: Pool, run: Run, settings: AuditSettings, notices: Notices) -> Run:
    work.play_pilot(pool, run, settings.max_failed)
    run, chosen = with_chosen_layers(run)
    notices.give(chosen)
    record_request(run, settings)
    return work.without_expired(run, settings.games)


@step
def explain_shards(pool: Pool, run: Run, settings: AuditSettings, attempt: Attempt) -> None:
    left, total = run.unfinished_shards(), len(run.plan.shards)
    if 0 < len(left) < total:
        notice(f"Resuming: {total - len(left):,} of {total:,} shards are finished.")
    if left and (count := find_reusable(run)):
        notice(f"{count:,} of {run.plan.row_count:,} rows are as in an earlier run, whose results are reused.")
    bar = ProgressBar(_titled("Explaining", run))

    def watch(done: int, total: int) -> None:
        attempt.note_progress(done)
        bar.show(done, total)

    work.explain(pool, run, left, settings.max_failed, watch)


@step
def measure(pool: Pool, run: Run, settings: AuditSettings) -> Sample:
    sample = draw_sample(run, settings.games)
    work.measure(pool, run, sample, settings.max_failed, ProgressBar(_titled("Measuring", run)).show)
    return sample


@step
def try_shortcuts(pool: Pool, run: Run, settings: AuditSettings, sample: Sample) -> None:
    work.try_shortcuts(pool, run, sample, settings.max_failed, ProgressBar(_titled("Testing shortcuts in", run)).show)


@step
def commit(run: Run, settings: AuditSettings, sample: Sample, read_at: datetime) -> bool:
    """Returns whether the store now shows anything that it did not before."""
    with waiting("Summing the scores"):
        has_changed = finish_run(run, settings, sample)
    if run.series is None:
        return has_changed
    earlier = run.series.current(run.store)
    if run.series.make_current(run.store, Entry(run_id=run.plan.run_id, read_at=read_at)):
        if earlier:
            notice(f"This run supersedes run {earlier.run_id}, which the views no longer show.")
        return True
    if (current := run.series.current(run.store)) and current.run_id != run.plan.run_id:
        notice(f"Run {current.run_id} read the corpus later than this one, and stays current.")
    return has_changed


@step
def report(run: Run) -> str:
    with waiting("Writing the report"):
        return publish_report(run.store, run.plan.run_id)


@step
def summarise(settings: AuditSettings, run_id: str) -> str:
    write_summary(settings.store, run_id, text := StringIO())
    show_text(f"Summary of run {run_id}", text.getvalue())
    return text.getvalue()


def _titled(activity: str, run: Run) -> str:
    return f"{activity} {run.plan.window or 'the corpus'}"
