"""The audit: corpus, plan, layers, scores, measures, manifest. Every step goes on from what the store already holds."""

from typing import Literal

from prefect import flow

from saliency_ops.errors import InputError
from saliency_ops.flows.steps import step
from saliency_ops.tasks.checked import GAMES, LABEL, Checked
from saliency_ops.tasks.corpus import gold
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.labels import declared_classes, parse_label_map
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import Staged, stage_corpus
from saliency_ops.tasks.finish import finish_run
from saliency_ops.tasks.layers import needs_pilot, with_chosen_layers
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
    corpus = open_corpus(settings, store.root)
    staged = stage(store, corpus)
    labels = read_labels(settings, checked, corpus, staged)
    run = step(plan_run)(store, settings, checked, staged, labels, workers)
    if run.plan.precision != checked.precision:
        notice(
            f"This run began in {run.plan.precision} and stays in it, though {checked.precision} suits this machine; "
            f"--precision {checked.precision} starts a new run."
        )
    with Pool("saliency_ops.tasks.actor.worker:AuditWorker", run, workers, checked.gpu_count) as pool:
        run = choose_layers(pool, run)
        explain_shards(pool, run)
        sample = measure(pool, run, settings.games)
    commit(run, settings, sample, had_work=pool.has_started)
    return run.plan.run_id


@step
def stage(store: Store, corpus: Corpus) -> Staged:
    with waiting("Reading the corpus"):
        create_store(store)
        return stage_corpus(store, corpus)


@step
def read_labels(settings: AuditSettings, checked: Checked, corpus: Corpus, staged: Staged) -> gold.Labels:
    declared = declared_classes(corpus.class_names(), checked.classes)
    given = declared | parse_label_map(settings.label_map, checked.classes)
    labels, notices = gold.read_labels(
        staged.label_counts, checked.head, checked.classes, given, is_guessed=settings.label is None
    )
    for message in notices:
        notice(message)
    if LABEL in checked.targets and labels.form == "none":
        raise InputError("Explaining the gold label needs labels, and no row has one of the model's classes.")
    return labels


@step
def choose_layers(pool: Pool, run: Run) -> Run:
    if needs_pilot(run):
        pool.run("Trying the layers", [Job("The pilot", "pilot", (run,))])
    run, notices = with_chosen_layers(run)
    for message in notices:
        notice(message)
    return run


@step
def explain_shards(pool: Pool, run: Run) -> None:
    left, total = run.unfinished_shards(), len(run.plan.shards)
    if 0 < len(left) < total:
        notice(f"Resuming: {total - len(left):,} of {total:,} shards are finished.")
    jobs = [Job(f"Shard {shard}", "explain", (run, shard), len(run.plan.rows(shard))) for shard in left]
    pool.run("Explaining", jobs)


@step
def measure(pool: Pool, run: Run, games: int | Literal["all"]) -> Sample:
    sample = draw_sample(run, games)
    groups = {group: sample.groups[group] for group in sample.unfinished_groups(run)}
    jobs = [
        Job(f"Group {key}", "measure", (run, sample.sample_id, key, rows), len(rows)) for key, rows in groups.items()
    ]
    pool.run("Playing the games" if all(each.name == GAMES for each in run.checked.measures) else "Measuring", jobs)
    return sample


@step
def commit(run: Run, settings: AuditSettings, sample: Sample, had_work: bool) -> None:
    with waiting("Summing the scores"):
        has_changed = finish_run(run, settings, sample)
    if not (had_work or has_changed):
        notice("Nothing to do: the store already holds this audit.")
