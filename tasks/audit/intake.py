"""From a corpus to a planned run: stage the rows, read the labels, freeze the plan."""

from typing import NamedTuple

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.audit.copying import ACTIVITY
from saliency_ops.tasks.audit.defaults import with_default_for_size
from saliency_ops.tasks.audit.originals import redaction_of
from saliency_ops.tasks.audit.plan import propose_plan
from saliency_ops.tasks.audit.resolved import LABEL, Resolved
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.series import Series
from saliency_ops.tasks.audit.stages.served import with_served
from saliency_ops.tasks.audit.upgrades import stored_instead, tell_of_new_model
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.corpus.label_reading import corpus_labels
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.redaction import about_changes
from saliency_ops.tasks.corpus.served import Answers, read_answers
from saliency_ops.tasks.corpus.staging import Helpers, Staged, stage_corpus
from saliency_ops.tasks.runtime import Notices, waiting
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Store


class Intake(NamedTuple):
    staged: Staged
    labels: Labels
    answers: Answers


def take_in(
    store: Store,
    settings: AuditSettings,
    resolved: Resolved,
    worker_count: int,
    notices: Notices,
    examined: Corpus | None = None,
) -> Run:
    """Both steps, in this process alone."""
    intake = read_in(store, settings, resolved, notices, examined, Helpers())
    return plan_run(store, settings, resolved, worker_count, notices, intake)


def read_in(
    store: Store,
    settings: AuditSettings,
    resolved: Resolved,
    notices: Notices,
    examined: Corpus | None,
    helpers: Helpers,
) -> Intake:
    """The corpus that the checks have examined is not examined again, if it is this window's."""
    hidden, is_examined = settings.for_messages(), examined and examined.window == settings.chosen_window()
    with waiting(ACTIVITY), hidden.redacting_errors():
        with helpers.turn:
            corpus = examined if examined and is_examined else open_corpus(settings, str(store))
            corpus = corpus.with_classes(resolved.classes, resolved.tags)
        staged = stage_corpus(store, corpus, redaction_of(store, settings, resolved), helpers)
    notices.give(doubt for file in corpus.files if file.timing for doubt in file.timing.doubts())
    if not staged.row_count:
        with hidden.redacting_errors():
            raise corpus.emptiness()
    with hidden.redacting_errors():
        labels, about_labels = corpus_labels(corpus, settings, staged.label_counts, resolved.head, resolved.classes)
        answers, about_answers = read_answers(staged.served.values(), settings, resolved.head, resolved.classes)
    notices.give(map(hidden, [*about_labels, *about_answers]))
    notices.give(about_changes(staged.pseudonym_count, staged.redacted_counts))
    if LABEL in resolved.targets and labels.form == "none":
        raise InputError("Explaining the gold label needs labels, and no row has one of the model's classes.")
    return Intake(staged, labels, answers)


def plan_run(
    store: Store, settings: AuditSettings, resolved: Resolved, worker_count: int, notices: Notices, intake: Intake
) -> Run:
    """A series' first window chooses for the others, so windows take this step in their order."""
    staged, labels, answers = intake
    series = Series.join(store, settings, resolved)
    proposed = propose_plan(store, settings, resolved, series, staged.parts, labels, worker_count)
    if (for_size := with_default_for_size(store, proposed, resolved, notices)) is not resolved:
        resolved, proposed = (
            for_size,
            propose_plan(store, settings, for_size, series, staged.parts, labels, worker_count),
        )
    if stored := stored_instead(Run(store, proposed, settings, resolved, resolved.explainers), notices):
        return stored
    run = Run(store, store.settle(proposed.paths.plan, proposed), settings, resolved, resolved.explainers)
    run.originals.update(staged.originals)
    if series:
        store.publish_text(series.paths.member(run.plan.run_id), "")
    tell_of_new_model(run)
    notices.give(_about_precision(run))
    return with_served(run, staged, answers)


def _about_precision(run: Run) -> list[str]:
    own, suited = run.plan.precision, run.resolved.precision
    is_window = run.series is not None and run.series.window is not None
    if own != suited:
        return [
            f"This {'series' if is_window else 'run'} began in {own} and stays in it, though {suited} suits the"
            f" workers; --precision {suited} starts a new run."
        ]
    if run.series and is_window and (first := run.series.inherit(run.store, "precision", own)) != own:
        return [f"This series began in {first}, and this run is in {own}, so their scores differ a little."]
    return []
