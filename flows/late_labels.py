"""The last step of a backfill: join the series' late labels, and judge again each window whose labels have changed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from saliency_ops.basics.errors import InputError
from saliency_ops.flows.audit import conclude
from saliency_ops.flows.launch import Launch
from saliency_ops.tasks.alerts.rule import ComparingRule
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.audit.outcomes import Outcome
from saliency_ops.tasks.audit.run import requested_runs
from saliency_ops.tasks.compare.criteria import BASELINE_WINDOWS
from saliency_ops.tasks.corpus.places import files_at, place_of
from saliency_ops.tasks.labelling.joining import chosen_runs
from saliency_ops.tasks.runtime import Notices, counted, notice, short_hash
from saliency_ops.tasks.settings import Alerting, BackfillSettings, LabelSettings, NoData
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.upkeep.relabelling import label_store


def join_late_labels(settings: LabelSettings, notices: Notices) -> None:
    """A schedule may begin before its first labels arrive."""
    present = tuple(each for each in settings.corpus if place_of(each).is_file() or files_at(place_of(each)))
    notices.give(f"There are no late labels at {each} yet." for each in settings.corpus if each not in present)
    try:
        labelled = label_store(settings.model_copy(update={"corpus": present}), notices, True) if present else []
    except NoData as error:
        notice(str(error))
        return
    except InputError as error:
        raise InputError(
            str(error).replace("for --id", "for --late-id").replace("for --label", "for --late-label")
        ) from None
    for run, counts in labelled:
        if counts.new or counts.corrected:
            name = f"Window {run.settings['date']}" if run.window_start else f"Run {run.run_id}"
            notice(f"{name}: {counted(counts.new, 'new label')}, {counts.corrected:,} corrected.")


def judge_labelled(settings: BackfillSettings, launch: Launch) -> Iterator[Outcome]:
    """Whether a schedule or `saliency label` gave the labels. A mark follows the alerts, so a crash loses none."""
    store, own = (
        launch.store,
        {name: getattr(settings, name) for name in (*Alerting.model_fields, "store", "no_report")},
    )
    manifests = [each for each in chosen_runs(store, (), settings.audit_name) if each.run.model == settings.model]
    manifests.sort(key=lambda each: each.run.window_start or each.run.created_at)
    tables = [[file.path for file in each.files if paths.is_late_labels(file.path)] for each in manifests]
    rules = [rule for rule in parse_rules(settings) if isinstance(rule, ComparingRule)]
    reach = max([BASELINE_WINDOWS, *(rule.windows for rule in rules)])
    for place, manifest in enumerate(manifests):
        # A window's verdict rests on its baseline's labels too, and those may be the last to arrive.
        run_id, labels = manifest.run.run_id, list(chain(*tables[max(place - reach, 0) : place + 1]))
        if not labels or store.has(mark := paths.RunPaths(run_id).labels_judged(short_hash(labels))):
            continue
        for stored in requested_runs(store, run_id)[:1]:
            outcome = conclude(replace(stored, settings=stored.settings.model_copy(update=own)), "labelled")
            if not outcome.undelivered:
                store.publish_text(mark, "")
            yield outcome
