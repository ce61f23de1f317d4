"""Take forgotten rows out of the files that hold them.

`forget` first records what is to go, and the views hide those rows from then on. Every step here can be done again,
so whichever command writes next finishes the job.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops.basics.errors import InputError
from saliency_ops.evaluation.identities.lexicon import IDENTITIES
from saliency_ops.problems.words import split_words
from saliency_ops.tasks.alerts.erasing import drop_alerts_of_lost_words
from saliency_ops.tasks.alerts.record import held_words
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.run import requested_runs
from saliency_ops.tasks.audit.stages import STAGES
from saliency_ops.tasks.audit.stages.sums import keep_held_terms
from saliency_ops.tasks.audit.students import expel_students
from saliency_ops.tasks.audit.work import all_outputs
from saliency_ops.tasks.report import drop_stale_reports
from saliency_ops.tasks.runtime import waiting
from saliency_ops.tasks.store import Attempt, Damaged, Store, StoredFile, connect, create_store, open_files, paths
from saliency_ops.tasks.store.decisions import acceptances
from saliency_ops.tasks.store.forgotten import Erasure, Forgotten, publish_erasure, read_erasures
from saliency_ops.tasks.store.parts import FORGOTTEN, blank, read_part
from saliency_ops.tasks.upkeep.inventory import Inventory, all_run_ids
from saliency_ops.tasks.upkeep.rewrites import commit_rewrites
from saliency_ops.tasks.upkeep.turns import ERASURE, turn

UNFINISHED = (
    "An earlier `forget` is not finished, and its rows may still be in the files. `saliency verify` finishes it."
)


def finish_erasures(store: Store, own: Attempt | None = None) -> None:
    """`own` is the caller's work on the store. It may have written rows that were forgotten since it began."""
    is_pending = bool(read_erasures(store, paths.ERASING))
    finished = store.list(paths.FORGOTTEN).values() if own else ()
    if not is_pending and not (own and any(each.st_mtime >= own.started_at.timestamp() for each in finished)):
        return
    with waiting("Erasing forgotten rows"), turn(store, ERASURE):
        if (pending := read_erasures(store, paths.ERASING)) or own:  # another command may have finished them by now
            _finish(store, pending, own)


def _finish(store: Store, pending: dict[str, Erasure], own: Attempt | None) -> None:
    create_store(store)
    inventory = Inventory(store, all_run_ids(store))
    others = [each for each in inventory.live if own is None or each.started_at != own.started_at]
    pending = {path: _with_later_runs(inventory, path, erasure) for path, erasure in pending.items()}
    named_runs = {run_id for erasure in pending.values() for run_id in erasure.run_rows}
    is_whole = _erase(inventory, named_runs, is_alone=not others)
    if not others:
        store.delete(path for path in store.list_all() if paths.kind(path) == "temporary")
    recorded_at = store.list(paths.ERASING)
    for path, erasure in pending.items():
        publish_erasure(store, paths.FORGOTTEN, done := erasure.model_copy(update={"run_rows": {}}))
        # A command that began before the erasure may hold its rows in memory, and be killed after it has written them.
        starts = [each.started_at.timestamp() for each in others]
        if path in recorded_at and (not is_whole or any(start <= recorded_at[path].st_mtime for start in starts)):
            if not erasure.run_rows:
                continue
            publish_erasure(store, paths.ERASING, done)
        store.delete([path])


def _with_later_runs(inventory: Inventory, path: str, erasure: Erasure) -> Erasure:
    """A run that was planned after `forget` had looked may share a part with the others. Its rows are hidden too."""
    rows = {run_id: found for run_id, plan in inventory.plans.items() if (found := plan.indexes_of(erasure.rows))}
    if not erasure.run_rows or rows.keys() <= erasure.run_rows.keys():
        return erasure
    wider = erasure.model_copy(update={"run_rows": rows})
    inventory.store.publish_record(path, wider, replace=True)
    return wider


def _erase(inventory: Inventory, named_runs: set[str], is_alone: bool) -> bool:
    """Returns False if damage, or an audit that is at work, leaves something for a later command to come back to."""
    store, forgotten = inventory.store, Forgotten(inventory.store)
    blanks = {part_id: sorted(rows) for part_id, rows in forgotten.places.items()}
    parts, keys = store.versions(paths.CORPUS), store.versions(paths.KEYS)  # a part's keys are written before it
    for path, names in parts.items():
        if paths.kind(path) == "part":
            part_id = paths.name_of(path)
            blanks[part_id] = gone = _blank_part(store, names, forgotten)
            if gone and paths.keys(part_id) in keys:
                _without_rows(store, keys[paths.keys(part_id)], "part_row", gone)
    erased_from = []
    for run_id, plan in inventory.plans.items():
        if (rows := plan.indexes_of(blanks)) and (_erase_from_run(store, plan, rows) or run_id in named_runs):
            for stage in STAGES:
                stage.after_erasure(store, plan)
        if rows:  # also if no table has changed: a worker may have been fitting one during an earlier pass
            expel_students(store, plan)
            erased_from.append(plan)
    unlisted, is_whole = _trim_frequencies(inventory), False
    store.delete(unlisted if is_alone else [])  # another audit may be about to list one
    with suppress(duckdb.Error):
        drop_alerts_of_lost_words(store, list(inventory.manifests.values()))
        is_whole = is_alone or not unlisted
    store.delete(store.list(paths.SOURCES))  # they count each file's labels
    commit_rewrites(store)
    with suppress(duckdb.Error, InputError):
        _drop_decisions(store, erased_from)
    drop_stale_reports(store, [run_id for run_id, plan in inventory.plans.items() if store.has(plan.paths.report)])
    return is_whole


def _drop_decisions(store: Store, erased_from: list[Plan]) -> None:
    """An accepted cue quotes its documents, and goes with them unless some run still tests it.

    The run in which it was accepted may have been pruned. Then it goes once no document has one of its words.
    """
    run_ids, series_ids = {plan.run_id for plan in erased_from}, {plan.series_id for plan in erased_from}
    found = {path: each for path, each in acceptances(store).items() if each.scope in run_ids | series_ids}
    if not found:
        return
    with connect(str(store), superseded=True) as views:
        tested = {word for (word,) in views.execute("select distinct word from _cues").fetchall()}
        for path, each in found.items():
            words = {word for word in split_words(each.cue) if word.isalnum()}
            if each.cue not in {*tested, *IDENTITIES} and (each.run_id in run_ids or words - held_words(views, words)):
                store.delete([path])


def _blank_part(store: Store, names: list[str], forgotten: Forgotten) -> list[int]:
    """Returns all of the part's rows that are forgotten."""
    part_id = paths.name_of(names[-1])
    try:
        rows = read_part(store, names[-1])
    except Damaged:
        store.delete(names if part_id in forgotten.places else [])
        gone = forgotten.places.get(part_id, set())
    else:
        found = set(forgotten.find_in_part(rows))
        gone = found | {row["part_row"] for row in rows if row["reason"] == FORGOTTEN}
        if found:
            store.rewrite(names[-1], partial(_blanked, gone))
    return sorted(gone)


def _blanked(places: set[int], part: pa.Table) -> pa.Table:
    rows = [blank(row) if row["part_row"] in places else row for row in part.to_pylist()]
    return pa.Table.from_pylist(rows, part.schema)


def _erase_from_run(store: Store, plan: Plan, rows: list[int]) -> bool:
    """Returns whether any of the run's files has changed since the last commit."""
    elsewhere, erased = set[str](), set(rows)
    for run in requested_runs(store, plan.run_id):
        with suppress(Damaged):
            outputs = [output for output in all_outputs(run) if output.rows is not None]
            elsewhere |= {output.path for output in outputs if erased.isdisjoint(output.rows or ())}
    versions = store.versions(plan.paths.folder)
    tables = [names for path, names in versions.items() if paths.kind(path) == "result" and path not in elsewhere]
    changed = [_without_rows(store, names, "row_index", rows) for names in tables]
    return any(changed) or any(len(names) > 1 for names in tables)


def _without_rows(store: Store, names: list[str], column: str, rows: Sequence[int]) -> bool:
    """A damaged file cannot be sifted, and may still show the rows. So it is deleted, and `verify` makes it again."""

    def sifted(table: pa.Table) -> pa.Table:
        return table.filter(~pc.field(column).isin(rows)) if column in table.column_names else table

    try:
        return store.rewrite(names[-1], sifted)
    except Damaged:
        store.delete(names)
        return True


def _trim_frequencies(inventory: Inventory) -> list[str]:
    """Tables that were counted on the store's own documents hold their words. Returns those that no run lists."""
    store, users, listed = inventory.store, defaultdict[tuple[str, str], set[str]](set), set[str]()
    for run_id, manifest in inventory.manifests.items():
        tables = {} if manifest.is_retired else {"token": manifest.run.token_idf, "word": manifest.run.word_idf}
        for kind, table in tables.items():
            listed.add(table.path)
            if table.is_own:
                users[table.path, kind].add(run_id)
    versions = store.versions(paths.FREQUENCIES)
    for (path, kind), run_ids in users.items():
        try:
            with open_files(store, "all", _documents(inventory, run_ids)) as views:
                keep_held_terms(store, views, versions.get(path, [path])[-1], "term", kind)
        except (duckdb.Error, Damaged, FileNotFoundError):
            store.delete(versions.get(path, []))
    return [name for path in versions if paths.kind(path) and path not in listed for name in versions[path]]


def _documents(inventory: Inventory, run_ids: set[str]) -> list[StoredFile]:
    return [file for run_id in run_ids for file in inventory.manifests[run_id].files if file.table == "documents"]
