"""Write a person's decisions to the store. The reports and the drift that rest on them follow in the background."""

from concurrent.futures import ThreadPoolExecutor

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.tasks.alerts.drift import follow_labels
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.report import publish_report
from saliency_ops.tasks.runtime import notice
from saliency_ops.tasks.store import create_store, decisions, newest_manifest, paths

_LATER = ThreadPoolExecutor(1)  # Python waits for its work before it exits


def decide_on_cue(run: ShownRun, cue: str, is_fair: bool) -> None:
    """Only a cue that the run has tested can be accepted, so no typed text reaches the store."""
    store = run.shelf.store
    if not is_fair:
        decisions.withdraw(store, run.facts, cue)
    elif run.tested(cue) or run.verdict.findings.where(kind="identity", cue=cue):
        create_store(store)  # an earlier release's `views.sql` would not read the decision
        decisions.accept(store, run.facts, cue)
    else:
        raise InputError("This run has not tested that cue, so there is nothing to accept.")
    _LATER.submit(_follow, run, _reported([run]), [])


def decide_on_label(run: ShownRun, row_index: int, names: list[str], value: float | None) -> None:
    from saliency_ops.problems.base import Gold  # these import torch
    from saliency_ops.tasks.upkeep.relabelling import correct_label

    if not run.is_current:
        raise InputError("A later run has taken this one's place. Correct the label there.")
    series = [each for each in run.shelf.series[run.facts.series_id] if each.is_current and run.facts.series_id]
    reported = _reported([run, *series])  # a new manifest deletes its run's report
    correct_label(run.shelf.store, run.facts, row_index, Gold(names, value=value))
    _LATER.submit(_follow, run, reported, [each.run_id for each in series])


def wait_for_reports() -> None:
    _LATER.submit(lambda: None).result()


def _reported(runs: list[ShownRun]) -> set[str]:
    return {each.run_id for each in runs if each.shelf.store.has(paths.RunPaths(each.run_id).report)}


def _follow(run: ShownRun, reported: set[str], series: list[str]) -> None:
    store = run.shelf.store
    try:
        manifests = filter(None, (newest_manifest(store, run_id) for run_id in series))
        changed = {each.run.run_id for each in manifests if follow_labels(store, each, [run.run_id])}
        for run_id in sorted(reported & {run.run_id, *changed}):
            publish_report(store, run_id)
    except (InputError, RunError, OSError) as error:
        notice(f"The decision is stored, but a report is not up to date: {error}")
