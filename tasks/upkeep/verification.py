"""Inspect a store, and mend what is found: first the records, then the tables that they list."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass

import duckdb

from saliency_ops.errors import InputError, RunError, first_line
from saliency_ops.tasks.alerts.record import record_findings, run_of
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.store.backends import Listing
from saliency_ops.tasks.store.create import create_store
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import newest_manifest
from saliency_ops.tasks.sums import recommit
from saliency_ops.tasks.terminal import waiting
from saliency_ops.tasks.upkeep.damage import Finding, Inspection
from saliency_ops.tasks.upkeep.records import clear_records, in_order, mend_record
from saliency_ops.tasks.upkeep.repair import repair_run

_FAILURES = (InputError, RunError, OSError, duckdb.Error)
NewPool = Callable[[], AbstractContextManager[Pool]]


@dataclass(frozen=True)
class Verdict:
    path: str
    problem: str
    outcome: str
    is_mended: bool


def verify(store: Store, run_ids: Collection[str], new_pool: NewPool | None) -> tuple[int, list[Verdict]]:
    """The number of files that were checked, and what was wrong. Without a pool it changes nothing."""
    verdicts = []
    with waiting("Checking the files"):
        records = (inspection := Inspection(store, run_ids)).of_records()
        if records and new_pool:
            verdicts, records = list(_mend_records(store, records)), []
            (inspection := Inspection(store, run_ids)).of_records()
        tables = inspection.of_tables()
    if new_pool is None:
        return inspection.file_count, [Verdict(each.path, each.problem, "", False) for each in records + tables]
    return inspection.file_count, verdicts + list(_mend_tables(store, tables, new_pool))


def _mend_records(store: Store, findings: list[Finding]) -> Iterator[Verdict]:
    problems = {each.path: each.problem for each in findings}
    clear_records(store, [*problems])
    for path in in_order([*problems]):
        try:
            yield Verdict(path, problems[path], mend_record(store, path), True)
        except _FAILURES as error:
            yield Verdict(path, problems[path], first_line(error), False)


def _mend_tables(store: Store, findings: list[Finding], new_pool: NewPool) -> Iterator[Verdict]:
    for each in findings:
        if each.run_ids and (judged := run_of(each.path)):
            record_findings(store, judged, [])
            store.delete([each.path])
            yield Verdict(each.path, each.problem, "dropped: the same audit judges its alerts again", True)
    findings = [each for each in findings if not (each.run_ids and run_of(each.path))]
    unlisted, listed = [each for each in findings if not each.run_ids], [each for each in findings if each.run_ids]
    store.delete(each.path for each in unlisted)
    create_store(store)
    for each in unlisted:
        outcome = "made again" if store.has(each.path) else "deleted: no view reads it, and its audit makes it again"
        yield Verdict(each.path, each.problem, outcome, True)
    if not listed:
        return
    before, causes = _listing(store, listed), dict[str, str]()

    def left(run_id: str) -> list[str]:
        own = [each for each in listed if run_id in each.run_ids]
        now = _listing(store, own)
        return [each.path for each in own if now.get(each.path) == before.get(each.path)]

    run_ids = sorted({run_id for each in listed for run_id in each.run_ids})
    with new_pool() as pool:
        for run_id in run_ids:
            try:
                if (paths := left(run_id)) and (manifest := newest_manifest(store, run_id)):
                    repair_run(pool, store, manifest, paths)
            except _FAILURES as error:
                causes[run_id] = first_line(error)
    unmended = {run_id: left(run_id) for run_id in run_ids}
    for run_id in run_ids:
        if not unmended[run_id]:  # or damage would get a checksum of its own
            recommit(store, run_id)
    for each in listed:
        if blocked := [run_id for run_id in each.run_ids if unmended[run_id]]:
            cause = causes.get(blocked[0], "What it was made from has changed.")
            yield Verdict(each.path, each.problem, f"run {blocked[0]} cannot be repaired. {cause}", False)
        else:
            yield Verdict(each.path, each.problem, "made again", True)


def _listing(store: Store, findings: list[Finding]) -> Listing:
    folders = {each.path.rpartition("/")[0] for each in findings}
    return {path: status for folder in folders for path, status in store.list(folder).items()}
