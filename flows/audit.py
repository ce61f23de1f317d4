"""The audit: corpus, plan, scores, games, manifest. Every step goes on from what the store already holds."""

from typing import Literal

from prefect import flow

from saliency_ops.flows.steps import step
from saliency_ops.tasks.checks import Checked
from saliency_ops.tasks.corpus.labels import match_labels, parse_label_map
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import Staged, stage_corpus
from saliency_ops.tasks.finish import finish_run
from saliency_ops.tasks.plan import Run, plan_run
from saliency_ops.tasks.pool import Job, Pool, default_worker_count
from saliency_ops.tasks.sample import Sample, draw_sample
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.create import create_store
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.terminal import notice, waiting


@flow(name="saliency-audit", persist_result=False)
def audit(settings: AuditSettings, checked: Checked) -> str:
    """Returns the run's id."""
    workers = default_worker_count(checked.gpu_count) if settings.workers is None else settings.workers
    store = Store.at(settings.store)
    run = plan_shards(store, settings, checked, stage(store, settings), workers)
    with Pool("saliency_ops.tasks.worker:AuditWorker", run, workers, checked.gpu_count) as pool:
        explain_shards(pool, run)
        sample = play_games(pool, run, settings.games)
    commit(run, settings, sample, had_work=pool.has_started)
    return run.plan.run_id


@step
def stage(store: Store, settings: AuditSettings) -> Staged:
    with waiting("Reading the corpus"):
        create_store(store)
        return stage_corpus(store, open_corpus(settings, store.root))


@step
def plan_shards(store: Store, settings: AuditSettings, checked: Checked, staged: Staged, workers: int) -> Run:
    given = parse_label_map(settings.label_map, checked.classes)
    labels, notices = match_labels(staged.label_counts, checked.classes, given, is_guessed=settings.label is None)
    for message in notices:
        notice(message)
    return plan_run(store, settings, checked, staged, labels, workers)


@step
def explain_shards(pool: Pool, run: Run) -> None:
    left, total = run.unfinished_shards(), len(run.plan.shards)
    if 0 < len(left) < total:
        notice(f"Resuming: {total - len(left):,} of {total:,} shards are finished.")
    pool.run("Explaining", [Job(f"Shard {shard}", "explain", (shard,), len(run.plan.rows(shard))) for shard in left])


@step
def play_games(pool: Pool, run: Run, games: int | Literal["all"]) -> Sample:
    sample = draw_sample(run, games)
    groups = {group: sample.groups[group] for group in sample.unfinished_groups(run)}
    jobs = [Job(f"Game group {key}", "play", (sample.sample_id, key, rows), len(rows)) for key, rows in groups.items()]
    pool.run("Playing the games", jobs)
    return sample


@step
def commit(run: Run, settings: AuditSettings, sample: Sample, had_work: bool) -> None:
    with waiting("Summing the scores"):
        has_changed = finish_run(run, settings, sample)
    if not (had_work or has_changed):
        notice("Nothing to do: the store already holds this audit.")
