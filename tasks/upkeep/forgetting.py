"""Erase documents from a whole store. Every step can be done again, so the same call finishes an interrupted one."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops import sql
from saliency_ops.tasks.alerts.record import run_of
from saliency_ops.tasks.report import drop_stale_reports
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import StoredFile, draft
from saliency_ops.tasks.store.query import open_views
from saliency_ops.tasks.store.tombstones import Tombstones
from saliency_ops.tasks.sums import recommit
from saliency_ops.tasks.upkeep.erasure import blank_part, erase_from_run, keep_held_terms
from saliency_ops.tasks.upkeep.garbage import SHARED, TEMPORARY
from saliency_ops.tasks.upkeep.inventory import Inventory, runs_in


@dataclass(frozen=True)
class Found:
    rows: list[dict[str, Any]]  # an id may have a row in several windows, or versions of a file
    unknown: list[str]  # neither stored nor forgotten before
    example: str | None  # a stored id


@dataclass(frozen=True)
class Forgotten:
    row_count: int
    run_ids: list[str]
    is_audit_running: bool


def find(store: Store, ids: Collection[str]) -> Found:
    parts = list(filter(SHARED.fullmatch, store.list("corpus")))
    is_asked, tombstones = pc.field("doc_id").isin(pa.array(ids, pa.string())), Tombstones.of(store)
    rows = [row for path in parts for row in store.read_table(path, where=is_asked).to_pylist()]
    stored = (each.as_py() for path in parts for each in store.read_table(path, ["doc_id"])["doc_id"].drop_null())
    absent = set(ids) - {row["doc_id"] for row in rows}
    return Found(rows, sorted(each for each in absent if not tombstones.has_id(each)), next(stored, None))


def forget(store: Store, ids: Collection[str], rows: list[dict[str, Any]]) -> Forgotten:
    tombstones = Tombstones.of(store).add(store, ids, rows)  # first, so that no audit stages them from now on

    listing = store.list_all()
    blanked = {path: blank_part(store, path, tombstones) for path in filter(SHARED.fullmatch, store.list("corpus"))}
    inventory = Inventory(store, runs_in(listing))
    blanks = {path: blank for path, (blank, _) in blanked.items()}
    touched = {run_id for run_id, plan in inventory.plans.items() if erase_from_run(store, plan, blanks)}
    changed = _trim_frequencies(inventory) | _trim_alerts(inventory, listing) if touched else set()
    store.delete(path for path in listing if TEMPORARY.fullmatch(path) or path.startswith("sources/"))
    for run_id in sorted(changed | touched):
        recommit(store, run_id)
    drop_stale_reports(store, [run_id for run_id in runs_in(listing) if store.report(run_id) in listing])

    new = {path for path, (_, count) in blanked.items() if count}
    return Forgotten(
        row_count=sum(count for _, count in blanked.values()),
        run_ids=[key for key, plan in inventory.plans.items() if new & {store.part(p.part_id) for p in plan.parts}],
        is_audit_running=bool(inventory.live),
    )


def _trim_frequencies(inventory: Inventory) -> set[str]:
    """Tables that were counted on the store's own documents hold their words. Returns the runs that list one."""
    store, users, listed = inventory.store, defaultdict[tuple[str, str], set[str]](set), set[str]()
    for run_id, manifest in inventory.manifests.items():
        tables = {} if manifest.is_retired else {"token": manifest.run.token_idf, "word": manifest.run.word_idf}
        for kind, table in tables.items():
            listed.add(table.path)
            if table.is_own:
                users[table.path, kind].add(run_id)
    for (path, kind), run_ids in users.items():
        documents = [file for run_id in run_ids for file in inventory.manifests[run_id].files if _is_documents(file)]
        with open_views(store, [draft("all", documents)]) as views:
            keep_held_terms(store, views, path, "term", kind)
    store.delete(path for path in store.list("frequencies") if SHARED.fullmatch(path) and path not in listed)
    return set[str]().union(*users.values())


def _trim_alerts(inventory: Inventory, paths: Collection[str]) -> set[str]:
    """Any run's alerts may name a word of its baseline. Those go whose word no document has any more."""
    store, run_ids = inventory.store, {path: run_id for path in paths if (run_id := run_of(path))}
    tables = {path: store.read_table(path) for path in run_ids}
    if not (words := {word for table in tables.values() for word in table["word"].drop_null().to_pylist()}):
        return set(run_ids.values())
    documents = [file for manifest in inventory.manifests.values() for file in filter(_is_documents, manifest.files)]
    with open_views(store, [draft("all", documents)]) as views:
        held = views.execute(sql.read("alerts/held_words"), {"words": sorted(words)}).fetchall()
    is_gone = pc.field("word").isin(pa.array(words - {word for (word,) in held}, pa.string()))
    for path, table in tables.items():
        if len(kept := table.filter(~is_gone)) < len(table):
            store.publish_table(path, kept, replace=True)
    return set(run_ids.values())


def _is_documents(file: StoredFile) -> bool:
    return file.table == "documents"
