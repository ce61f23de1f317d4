"""Join labels to the runs that hold their ids."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from saliency_ops import sql
from saliency_ops.tasks.audit.items import gold_of
from saliency_ops.tasks.audit.resolved import LABEL
from saliency_ops.tasks.corpus.gold import Labels
from saliency_ops.tasks.corpus.redaction import late_answers
from saliency_ops.tasks.labelling.files import Given
from saliency_ops.tasks.labelling.judging import judged
from saliency_ops.tasks.labelling.meaning import meanings
from saliency_ops.tasks.labelling.stored import add_labels
from saliency_ops.tasks.runtime import Notices, counted
from saliency_ops.tasks.settings import AuditSettings, LabelSettings
from saliency_ops.tasks.store import Manifest, Row, Store, Views, current_entries, newest_manifests
from saliency_ops.tasks.store.manifest import RunFacts
from saliency_ops.tasks.store.pseudonyms import Pseudonyms
from saliency_ops.tasks.store.query import open_manifests
from saliency_ops.tasks.store.run_ids import whole_id


class Counts(NamedTuple):
    new: int
    corrected: int
    unchanged: int


class Labelled(NamedTuple):
    """What became of one run."""

    run: RunFacts
    counts: Counts


def chosen_runs(store: Store, typed_ids: Sequence[str], audit: str | None) -> list[Manifest]:
    """The runs that were named, or else the current ones. A run that takes the place of one inherits its labels."""
    finished = {run_id: each for run_id, each in newest_manifests(store).items() if not each.is_retired}
    if typed_ids:
        chosen = {whole_id(typed, finished) for typed in typed_ids}
    else:
        chosen = {run_id for run_id, each in finished.items() if each.run.series_id is None}
        chosen |= {entry.run_id for entry in current_entries(store).values()}
    return [each for run_id, each in finished.items() if run_id in chosen and audit in (None, each.run.audit)]


def join_labels(
    store: Store, settings: LabelSettings, given: Given, manifests: list[Manifest], notices: Notices, is_scheduled: bool
) -> list[Labelled]:
    """Scheduled files are read again and again, so a label that they gave before is passed over."""
    with open_manifests(store, manifests) as views:
        views.register("given", given.table(Pseudonyms(store)))
        views.execute(sql.read("labelling/matches"))
        held = {run_id for (run_id,) in views.execute("select distinct run_id from _matches").fetchall()}
        runs = sorted((each.run for each in manifests if each.run.run_id in held), key=lambda run: run.created_at)
        read_as = meanings(store, views, settings, given, runs, notices)
        views.execute(sql.read("labelling/ambiguous"), {"run_ids": list(read_as)})
        notices.give(_left_out(views))
        runs = [run for run in runs if run.run_id in read_as]
        if any(LABEL in run.settings["target"] for run in runs):
            notices.give(["Scores of --target label still explain the labels that the audit read."])
        return [_label_run(store, views, run, read_as[run.run_id], is_scheduled) for run in runs]


def _left_out(views: Views) -> list[str]:
    (ids,) = sql.rows(views, "labelling/left_out")
    notices = []
    if ids["unknown_count"]:
        hint = f" Stored ids look like {ids['stored']!r}." if ids["stored"] else ""
        notices.append(f"No run holds {counted(ids['unknown_count'], 'id')}, such as {ids['unknown']!r}.{hint}")
    if ids["ambiguous_count"]:
        notices.append(
            f"Left out {counted(ids['ambiguous_count'], 'id')} that several different documents have, such as"
            f" {ids['ambiguous']!r}. If they are in different runs, --name or --run chooses."
        )
    return notices


def _label_run(store: Store, views: Views, run: RunFacts, labels: Labels, is_scheduled: bool) -> Labelled:
    proposed, counts = dict[int, Row](), Counter[str]()
    redactor = AuditSettings.model_validate(run.settings).redactor()
    for document in sql.rows(views, "labelling/run_matches", run_id=run.run_id):
        if not (gold := gold_of(document["given"], labels, run.classes)):
            continue
        if redactor and labels.form == "answers":
            gold = replace(gold, names=late_answers(redactor, gold.names, document["context"] or ""))
        if is_scheduled and document["scheduled"] == str(gold):
            counts["unchanged"] += 1
            continue
        row = judged(run.head, gold, document) | {"scheduled": str(gold) if is_scheduled else document["scheduled"]}
        row["spelling"] = document["given"] if labels.form == "class" else None
        is_same = (row["label"], row["label_classes"]) == (document["label"], document["label_classes"])
        counts["unchanged" if is_same else "new" if document["label"] is None else "corrected"] += 1
        if is_scheduled or not is_same:
            proposed[document["row_index"]] = row
    if proposed:
        add_labels(store, run.run_id, proposed)
    return Labelled(run, Counts(counts["new"], counts["corrected"], counts["unchanged"]))
