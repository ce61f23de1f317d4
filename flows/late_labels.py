"""The last step of a backfill: join the series' late labels, and judge again each window whose labels have changed."""

from collections.abc import Iterator
from dataclasses import replace

from saliency_ops.flows.alerts import raise_alerts
from saliency_ops.flows.audit import report
from saliency_ops.flows.launch import Launch
from saliency_ops.flows.steps import step
from saliency_ops.tasks.audit.outcomes import Outcome
from saliency_ops.tasks.audit.run import requested_runs
from saliency_ops.tasks.corpus.places import files_at, place_of
from saliency_ops.tasks.labelling.joining import chosen_runs
from saliency_ops.tasks.runtime import Notices, counted, notice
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
    for run, counts in labelled:
        if counts.new or counts.corrected:
            notice(
                f"Window {run.settings['date']}: {counted(counts.new, 'new label')}, {counts.corrected:,} corrected."
            )


def judge_labelled(settings: BackfillSettings, launch: Launch) -> Iterator[Outcome]:
    """Whether a schedule or `saliency label` gave the labels. A mark follows the alerts, so a crash loses none."""
    store, own = launch.store, {name: getattr(settings, name) for name in (*Alerting.model_fields, "store")}
    manifests = [each for each in chosen_runs(store, (), settings.audit_name) if each.run.model == settings.model]
    for manifest in sorted(manifests, key=lambda each: each.run.window_start or each.run.created_at):
        run_id, tables = manifest.run.run_id, [file.path for file in manifest.files if paths.is_late_labels(file.path)]
        if not tables or store.has(mark := paths.RunPaths(run_id).labels_judged(tables[0])):
            continue
        for stored in requested_runs(store, run_id)[:1]:
            run = replace(stored, settings=stored.settings.model_copy(update=own))
            fired = raise_alerts(run)
            location = "" if settings.no_report else step(report)(run)
            if not fired.undelivered:
                store.publish_text(mark, "")
            yield Outcome(
                window=run.plan.window or "",
                state="labelled",
                run_id=run_id,
                row_count=run.plan.row_count,
                detail=str(fired),
                report=location,
                alerts=fired.lines(),
                undelivered=list(fired.undelivered),
            )
