"""What the given labels mean to each run."""

from collections import Counter
from collections.abc import Sequence

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import fold
from saliency_ops.basics.spans import ENTITIES
from saliency_ops.tasks.audit.run import read_plans
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.corpus.label_reading import corpus_labels
from saliency_ops.tasks.corpus.labels import as_number, parse_label_map
from saliency_ops.tasks.labelling.files import Given
from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.settings import LabelSettings
from saliency_ops.tasks.store import Store, Views
from saliency_ops.tasks.store.manifest import RunFacts

_CHOOSE = "Say which runs are meant with --name or --run."


def meanings(
    store: Store, views: Views, settings: LabelSettings, given: Given, runs: Sequence[RunFacts], notices: Notices
) -> dict[str, Labels]:
    """By run id. A run of another task, whose classes the labels do not name, is left out."""
    plans, counts = read_plans(store, [run.run_id for run in runs]), Counter(given.labels.values())
    # The column is settled by now, so labels that do not fit are refused.
    reading = settings.model_copy(update={"label": settings.label or (given.corpus.columns.label,)})
    found, refusals = dict[str, Labels](), dict[str, InputError]()
    for run in runs:
        known = _known(views, run, plans[run.run_id].labels if run.run_id in plans else Labels())
        try:
            if run.head == ENTITIES:
                raise InputError(
                    "Entities cannot be labelled later. Put their labels beside the texts, and audit again."
                )
            found[run.run_id], doubts = corpus_labels(given.corpus, reading, counts, run.head, run.classes, known)
            notices.give(doubts)
        except InputError as error:
            refusals[run.model] = error
    if refusals and not found:
        raise next(iter(refusals.values()))
    notices.give(f"The runs of {model} take no labels. {error}" for model, error in refusals.items())
    _check_one_meaning(found)
    return found


def _known(views: Views, run: RunFacts, own: Labels) -> dict[str, str | None]:
    """What labels meant to the run's audit, and in earlier files. A few labels alone may not show their scale."""
    earlier = sql.rows(views, "labelling/spellings", run_id=run.run_id, series_id=run.series_id)
    used = {row["spelling"]: row["label"] for row in earlier if row["label"] in run.classes}
    used = (own.classes if own.form in ("class", "list") else {}) | used
    indexes = {str(index): name for index, name in enumerate(run.classes)}
    numbered = {str(number): name for label, name in used.items() if (number := as_number(label)) is not None}
    are_indexes = numbered and numbered.items() <= indexes.items()
    told = parse_label_map(run.settings.get("label_map", ()), run.classes)
    return {**(indexes if are_indexes else {}), **told, **used}


def _check_one_meaning(found: dict[str, Labels]) -> None:
    """Two models may have audited the same documents for two tasks, and to each 0 and 1 are its own classes."""
    first: dict[str, tuple[str, str]] = {}
    for run_id, labels in found.items():
        for label, name in labels.classes.items():
            other_id, other = first.setdefault(label, (run_id, name))
            if fold(other) != fold(name):
                raise InputError(
                    f"The label {label!r} is {other} to run {other_id}, and {name} to run {run_id}. {_CHOOSE}"
                )
    if len({labels.form for labels in found.values()} - {"none"}) > 1:
        raise InputError(f"These ids are in the runs of models that take different kinds of label. {_CHOOSE}")
