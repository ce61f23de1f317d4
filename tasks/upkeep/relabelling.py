"""Give a store labels that have arrived late, with care for any erasure that is under way."""

from saliency_ops.tasks.labelling.files import read_given
from saliency_ops.tasks.labelling.joining import Labelled, chosen_runs, join_labels
from saliency_ops.tasks.runtime import Notices, waiting
from saliency_ops.tasks.settings import LabelSettings, NoData
from saliency_ops.tasks.store import Store, create_store, recorded
from saliency_ops.tasks.upkeep.erasure import finish_erasures


def label_store(settings: LabelSettings, notices: Notices, is_scheduled: bool = False) -> list[Labelled]:
    """Returns the runs that hold any of the ids. Raises NoData if there are no labels, or no runs."""
    store = Store.existing(settings.store)
    if settings.dry_run:
        store = store.dry_run()
    else:
        finish_erasures(store)
    with recorded(store) as recorder, waiting("Joining the labels"):
        recorder.attempt.is_worth_keeping = False
        if not (manifests := chosen_runs(store, settings.run, settings.name)):
            raise NoData(f"The store has no finished run{f' of the audit {settings.name!r}' if settings.name else ''}.")
        given = read_given(settings, sorted({tuple(each.run.classes) for each in manifests}))
        notices.give(given.notices)
        if not given.labels:
            raise NoData(f"No row of {', '.join(settings.corpus)} has both an id and a label.")
        create_store(store)  # an earlier release's `views.sql` would not show the labels
        labelled = join_labels(store, settings, given, manifests, notices, is_scheduled)
    if not settings.dry_run:
        finish_erasures(store, recorder.attempt)  # rows may have been forgotten while their labels were in memory
    return labelled
