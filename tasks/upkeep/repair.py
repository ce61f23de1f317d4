"""Make a run's files and records again, from the requests that it has kept."""

from collections.abc import Collection
from dataclasses import replace

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.audit.commit import commit_run
from saliency_ops.tasks.audit.run import requested_runs
from saliency_ops.tasks.audit.stages import STAGES
from saliency_ops.tasks.audit.work import all_outputs, is_complete, perform
from saliency_ops.tasks.labelling.stored import list_labels
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.store import Entry, Manifest, Store, amend_manifest, journal, newest_manifest, paths
from saliency_ops.tasks.upkeep.inventory import Inventory


def repair_run(pool: Pool, store: Store, manifest: Manifest, lost: Collection[str]) -> None:
    """Each lost file gets a new version, as do those that follow from it. `commit_rewrites` then lists them."""
    if not (runs := requested_runs(store, manifest.run.run_id)):
        raise RunError("The store no longer says how the run was asked for.")
    listed, wanted = manifest.originals, set(map(paths.original, lost))
    outdated = set(lost)
    for stage in STAGES:
        for run in runs:
            outputs = stage.outputs(run)
            for output in outputs:
                if output.path in listed and wanted.intersection(output.follows):
                    wanted.add(output.path)
            outdated |= {file.path for file in manifest.files if paths.original(file.path) in wanted}
            records = {output.path for output in outputs if output.table is None}
            perform(stage, replace(run, store=replace(store, outdated=frozenset(outdated))), pool, wanted | records)
    mending = replace(store, outdated=frozenset(outdated))
    if wanted - {output.path for run in runs for output in all_outputs(run)}:  # what the commit itself adds
        for run in (replace(run, store=mending) for run in runs):
            if is_complete(run):
                commit_run(run)
                break


def drop_old_trials(store: Store, run_id: str, lost: str) -> bool:
    """The first release's trials cannot be made again, and go together. Returns whether the lost file was one."""
    manifest = newest_manifest(store, run_id)
    trials = [file for file in (manifest.files if manifest else []) if file.table in ("cues", "interventions")]
    if lost not in {file.path for file in trials} or any(run.resolved.trials for run in requested_runs(store, run_id)):
        return False
    amend_manifest(store, run_id, lambda old: Manifest(run=old.run, files=[f for f in old.files if f not in trials]))
    store.delete(file.path for file in trials)
    return True


def mend_record(store: Store, path: str) -> str:
    """Of a record that has been deleted or lost. Returns what became of it."""
    kind, run_id = paths.kind(path), paths.run_of(path) or ""
    if kind == "erasure":
        raise RunError("Delete it, and run `saliency forget` with its ids again.")
    if kind == "manifest":
        return _commit_again(store, run_id)
    if kind == "entry":
        return _log_again(store, paths.folder_of(path))
    if kind == "decision":
        return "deleted: accept its cue again in `saliency explore`"
    if kind != "plan":
        return "deleted: the next audit makes it again"
    if not (runs := requested_runs(store, run_id)):
        return "deleted: the same audit plans the run again"
    store.publish_record(path, runs[0].plan)
    return "made again"


def _commit_again(store: Store, run_id: str) -> str:
    for run in (complete := list(filter(is_complete, reversed(requested_runs(store, run_id))))):
        commit_run(run)
    list_labels(store, run_id)
    if not (complete or store.list(paths.manifests(run_id))):
        raise RunError("Some of the run's files are gone too. Run its audit again.")
    return "made again" if complete else "deleted: the run's earlier manifest counts"


def _log_again(store: Store, log: str) -> str:
    inventory = Inventory(store)
    finished = [run_id for run_id, manifest in inventory.manifests.items() if not manifest.is_retired]
    plans = [plan for plan in inventory.plans.values() if plan.log == log and plan.run_id in finished]
    if not plans:
        return "deleted: its window has no finished run"
    last = max(plans, key=inventory.last_start)
    journal.append(store, log, Entry, lambda _: Entry(run_id=last.run_id, read_at=inventory.last_start(last)))
    return f"made again: run {last.run_id} is current"
