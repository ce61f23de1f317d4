"""Mend a store's records: plans, manifests and logs follow from the requests and the files that are there."""

from collections.abc import Sequence

from saliency_ops.errors import RunError
from saliency_ops.tasks.finish import finish_run
from saliency_ops.tasks.requests import read_requests
from saliency_ops.tasks.sample import Sample, sample_path
from saliency_ops.tasks.series import LOG, Entry
from saliency_ops.tasks.shortcuts import lacks_trials
from saliency_ops.tasks.store import journal, tombstones
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import MANIFESTS
from saliency_ops.tasks.upkeep.inventory import Inventory


def in_order(paths: Sequence[str]) -> list[str]:
    """Each kind is made from those before it."""
    return sorted(paths, key=lambda path: (path.startswith(f"{LOG}/"), path.startswith(MANIFESTS), "/plan." in path))


def clear_records(store: Store, paths: Sequence[str]) -> None:
    """None of them can be read. Tombstones stay, so that no audit runs without them."""
    store.delete(path for path in paths if not path.startswith(f"{tombstones.FOLDER}/"))


def mend_record(store: Store, path: str) -> str:
    """After `clear_records`. Returns what became of it."""
    top, name, *_ = path.split("/")
    if top == tombstones.FOLDER:
        raise RunError("Delete it, and run `saliency forget` with its ids again.")
    if top == MANIFESTS:
        return _commit_again(store, name)
    if top == LOG:
        return _log_again(store, path.rpartition("/")[0])
    if not path.endswith("/plan.json"):
        return "deleted: the next audit makes it again"
    if not (requests := read_requests(store, name)):
        return "deleted: the same audit plans the run again"
    store.publish_record(path, requests[0].plan)
    return "made again"


def _commit_again(store: Store, run_id: str) -> str:
    has_committed = False
    for request in reversed(read_requests(store, run_id)):
        run, settings = request.run(store), request.settings.model_copy(update={"max_failed": 1.0})
        if store.has(path := sample_path(run, settings.games)) and not run.unfinished_shards():
            sample = store.read_record(path, Sample)
            if not (sample.unfinished_groups(run) or lacks_trials(run, sample)):
                finish_run(run, settings, sample)
                has_committed = True
    if not (has_committed or store.list(f"{MANIFESTS}/{run_id}")):
        raise RunError("Some of the run's files are gone too. Run its audit again.")
    return "made again" if has_committed else "deleted: the run's earlier manifest counts"


def _log_again(store: Store, log: str) -> str:
    inventory = Inventory(store)
    finished = [run_id for run_id, manifest in inventory.manifests.items() if not manifest.is_retired]
    plans = [plan for plan in inventory.plans.values() if plan.log == log and plan.run_id in finished]
    if not plans:
        return "deleted: its window has no finished run"
    starts = {plan.run_id: plan.created_at for plan in plans}
    starts |= {each.run_id: each.started_at for each in inventory.attempts.values() if each.run_id in starts}
    run_id = max(starts, key=starts.__getitem__)
    journal.append(store, log, Entry, lambda _: Entry(run_id=run_id, read_at=starts[run_id]))
    return f"made again: run {run_id} is current"
