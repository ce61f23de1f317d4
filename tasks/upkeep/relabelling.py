"""Give a store labels that have arrived late, with care for any erasure that is under way."""

from collections.abc import Iterable
from dataclasses import replace

from saliency_ops import sql
from saliency_ops.problems.base import Gold
from saliency_ops.redaction.redactor import Redactor, joint_redactor
from saliency_ops.tasks.corpus.gold import parse_answers
from saliency_ops.tasks.corpus.redaction import stored_label
from saliency_ops.tasks.labelling.files import Given, read_given
from saliency_ops.tasks.labelling.inheriting import hand_on_labels
from saliency_ops.tasks.labelling.joining import Labelled, chosen_runs, join_labels
from saliency_ops.tasks.labelling.judging import judged
from saliency_ops.tasks.labelling.stored import add_labels, has_unlisted_labels, list_labels
from saliency_ops.tasks.runtime import Notices, waiting
from saliency_ops.tasks.settings import AuditSettings, LabelSettings, NoData
from saliency_ops.tasks.store import Manifest, Store, create_store, newest_manifest, open_run, recorded
from saliency_ops.tasks.store.manifest import RunFacts
from saliency_ops.tasks.store.pseudonyms import check_key
from saliency_ops.tasks.upkeep.erasure import finish_erasures


class _Redacted(Notices):
    """Notices quote the files' ids and labels, and end up in logs."""

    def __init__(self, notices: Notices, redactor: Redactor) -> None:
        self._notices, self._redactor = notices, redactor

    def give(self, messages: Iterable[str]) -> None:
        self._notices.give(map(self._redactor, messages))


def label_store(settings: LabelSettings, notices: Notices, is_scheduled: bool = False) -> list[Labelled]:
    """Returns the runs that hold any of the ids. Raises NoData if there are no labels, or no runs."""
    store = Store.existing(settings.store)
    check_key(store)
    if settings.dry_run:
        store = store.dry_run()
    else:
        finish_erasures(store)
    with recorded(store) as recorder, waiting("Joining the labels"):
        recorder.attempt.is_worth_keeping = False
        if not (manifests := _with_whole_labels(store, settings)):
            raise NoData(f"The store has no finished run{f' of the audit {settings.name!r}' if settings.name else ''}.")
        redactor = joint_redactor(AuditSettings.model_validate(each.run.settings).redactor() for each in manifests)
        notices = _Redacted(notices, redactor)
        with redactor.redacting_errors():
            given = read_given(settings, sorted({tuple(each.run.classes) for each in manifests}))
            notices.give(given.notices)
            if not given.labels:
                raise NoData(f"No row of {', '.join(settings.corpus)} has both an id and a label.")
            create_store(store)  # an earlier release's `views.sql` would not show the labels
            given = _as_stored(given, redactor, manifests) if redactor else given
            labelled = join_labels(store, settings, given, manifests, notices, is_scheduled)
            hand_on_labels(store, [] if settings.dry_run else [each.run for each in labelled])
    if not settings.dry_run:
        finish_erasures(store, recorder.attempt)  # rows may have been forgotten while their labels were in memory
    newest = (newest_manifest(store, each.run.run_id) for each in labelled)
    has_lost_a_run = not all(each and not each.is_retired for each in newest)  # to late data and then a prune
    return label_store(settings, notices, is_scheduled) if has_lost_a_run else labelled


def _with_whole_labels(store: Store, settings: LabelSettings) -> list[Manifest]:
    """The chosen runs. A table that an interrupted command left is listed now, or it would undo these labels later."""
    manifests = chosen_runs(store, settings.run, settings.name)
    behind = [each.run.run_id for each in manifests if has_unlisted_labels(store, each) and not settings.dry_run]
    for run_id in behind:
        list_labels(store, run_id)
    return chosen_runs(store, settings.run, settings.name) if behind else manifests


def correct_label(store: Store, run: RunFacts, row_index: int, gold: Gold) -> None:
    """One document's label, as `label_store` would store it. So a later run of its window inherits it too."""
    finish_erasures(store)
    with recorded(store) as recorder, open_run(store, run.run_id) as views:
        recorder.attempt.is_worth_keeping = False
        create_store(store)
        for document in sql.rows(views, "labelling/document", run_id=run.run_id, row_index=row_index):
            row = judged(run.head, gold, document) | {"scheduled": document["scheduled"], "spelling": None}
            add_labels(store, run.run_id, {row_index: row})
        hand_on_labels(store, [run])
    finish_erasures(store, recorder.attempt)


def _as_stored(given: Given, redactor: Redactor, manifests: list[Manifest]) -> Given:
    """A label's spelling is stored, and a notice cuts it short. An answer is redacted later, beside its context."""
    has_answers = any(each.run.head == "question-answering" for each in manifests)
    classes = {name for each in manifests for name in each.run.classes}
    others = (each for each in {*given.labels.values()} - classes if not has_answers or parse_answers(each) is None)
    stored = {each: stored_label(redactor, each) for each in others}
    return replace(given, labels={doc_id: stored.get(label, label) for doc_id, label in given.labels.items()})
