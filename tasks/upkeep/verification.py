"""Inspect a store, and mend what is found: first the records, then the tables that they list."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from saliency_ops.basics.errors import first_line
from saliency_ops.tasks.alerts.record import record_alerts
from saliency_ops.tasks.audit.outcomes import FAILURES
from saliency_ops.tasks.labelling.stored import list_labels
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.runtime import waiting
from saliency_ops.tasks.runtime.held import why_gone
from saliency_ops.tasks.store import Store, create_store, newest_manifest, paths, recorded
from saliency_ops.tasks.upkeep.damage import DAMAGED, Damage, Inspection
from saliency_ops.tasks.upkeep.erasure import finish_erasures
from saliency_ops.tasks.upkeep.repair import drop_old_trials, mend_record, repair_run
from saliency_ops.tasks.upkeep.rewrites import commit_rewrites
from saliency_ops.tasks.upkeep.turns import VERIFY, turn

_LAST_RECORDS = [None, "plan", "manifest", "entry"]  # each kind is made from those before it
_OLD_TRIALS = "dropped, with the run's other trials: an earlier release made them, and a new audit tests the cues again"


class Verdict(NamedTuple):
    path: str
    problem: str
    outcome: str = ""
    is_mended: bool = False


def inspect_store(store: Store, run_ids: Collection[str]) -> tuple[int, list[Verdict]]:
    """The number of files that were checked, and what is wrong."""
    with waiting("Checking the files"):
        inspection = Inspection(store, run_ids)
        found = inspection.of_records() + inspection.of_tables()
    return inspection.file_count, [Verdict(each.path, each.problem) for each in found]


def mend_store(store: Store, run_ids: Collection[str], new_pool: Callable[[], Pool]) -> tuple[int, list[Verdict]]:
    with turn(store, VERIFY):
        return _mend_store(store, run_ids, new_pool)


def _mend_store(store: Store, run_ids: Collection[str], new_pool: Callable[[], Pool]) -> tuple[int, list[Verdict]]:
    with waiting("Checking the files"):
        verdicts = list(_mend_records(store, Inspection(store, run_ids).of_records()))
    if any(paths.kind(each.path) == "erasure" for each in verdicts):
        return len(verdicts), verdicts  # a repair could bring back what that record has forgotten
    finish_erasures(store)
    with waiting("Checking the files"):
        found = (inspection := Inspection(store, run_ids)).of_tables()
    outdated = [each for each in found if any(drop_old_trials(store, run_id, each.path) for run_id in each.run_ids)]
    verdicts += [Verdict(each.path, each.problem, _OLD_TRIALS, True) for each in outdated]
    found = Inspection(store, run_ids).of_tables() if outdated else found
    verdicts += _drop_labels(store, [each for each in found if paths.is_late_labels(each.path)])
    found = [each for each in found if not paths.is_late_labels(each.path)]
    verdicts += _drop(store, [each for each in found if not _can_be_made(each)])
    if lost := list(filter(_can_be_made, found)):
        with recorded(store) as recorder, new_pool() as pool:
            recorder.attempt.is_worth_keeping = False
            verdicts += _make_again(store, lost, pool)
            finish_erasures(store, recorder.attempt)
    return inspection.file_count, verdicts


def _mend_records(store: Store, found: list[Damage]) -> Iterator[Verdict]:
    """A numbered record goes only once its successor is there. Or a crash would leave an earlier one to count."""

    def place(damage: Damage) -> int:
        return _LAST_RECORDS.index(kind) if (kind := paths.kind(damage.path)) in _LAST_RECORDS else 0

    doomed = [each.path for each in found if each.problem == DAMAGED and paths.kind(each.path) != "erasure"]
    numbered = [path for path in doomed if paths.kind(path) in ("manifest", "entry")]
    store.delete(path for path in doomed if path not in numbered)  # but no audit may run without the erasures
    mending = replace(store, outdated=frozenset(numbered))
    for each in sorted(found, key=place):
        try:
            yield Verdict(each.path, each.problem, mend_record(mending, each.path), True)
        except FAILURES as error:
            yield Verdict(each.path, each.problem, first_line(error))
    store.delete(numbered)


def _can_be_made(damage: Damage) -> bool:
    return bool(damage.run_ids) and paths.kind(damage.path) != "alerts"


def _drop_labels(store: Store, found: list[Damage]) -> Iterator[Verdict]:
    """Late labels come from no file that the store knows, so it cannot make them again."""
    store.delete(each.path for each in found)
    for each in found:
        for run_id in each.run_ids:
            list_labels(store, run_id)
        if each.run_ids:
            yield Verdict(each.path, each.problem, "dropped: give `saliency label` the run's late labels again")
        else:
            yield Verdict(each.path, each.problem, "deleted: no view reads it", True)


def _drop(store: Store, found: list[Damage]) -> Iterator[Verdict]:
    for run_id in {run_id for each in found for run_id in each.run_ids}:
        record_alerts(store, run_id, [])
    store.delete(each.path for each in found)
    create_store(store)
    for each in found:
        if each.run_ids:
            outcome = "dropped: the same audit judges its alerts again"
        else:
            outcome = (
                "made again" if store.has(each.path) else "deleted: no view reads it, and its audit makes it again"
            )
        yield Verdict(each.path, each.problem, outcome, True)


def _make_again(store: Store, lost: list[Damage], pool: Pool) -> Iterator[Verdict]:
    """A damaged file stays until its replacement is listed."""
    run_ids, causes = sorted({run_id for each in lost for run_id in each.run_ids}), dict[str, str]()
    for run_id in run_ids:
        try:
            if manifest := newest_manifest(store, run_id):
                repair_run(pool, store, manifest, [each.path for each in lost if run_id in each.run_ids])
        except FAILURES as error:
            causes[run_id] = why_gone(first_line(error))
    commit_rewrites(store, but_for=causes)
    manifests = {run_id: newest_manifest(store, run_id) for run_id in run_ids}
    listed = {run_id: {file.path for file in manifest.files} for run_id, manifest in manifests.items() if manifest}
    for each in lost:
        if blocked := [run_id for run_id in each.run_ids if each.path in listed.get(run_id, ())]:
            cause = causes.get(blocked[0], "What it was made from has changed.")
            yield Verdict(each.path, each.problem, f"run {blocked[0]} cannot be repaired. {cause}")
        else:
            yield Verdict(each.path, each.problem, "made again", True)
