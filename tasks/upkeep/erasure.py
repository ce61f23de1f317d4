"""Take forgotten rows out of the files that hold them. Each file is replaced whole, so a crash loses nothing else."""

from pathlib import PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.tasks.corpus.staging import GROUP_ROWS
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.plan import Plan
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import StoredFile, draft
from saliency_ops.tasks.store.query import open_views
from saliency_ops.tasks.store.schemas import CORPUS
from saliency_ops.tasks.store.tombstones import FORGOTTEN, Tombstones, blank
from saliency_ops.tasks.sums import SUMS, publish_sums


def blank_part(store: Store, path: str, tombstones: Tombstones) -> tuple[list[int], int]:
    """The part's rows that are blank now, and how many of them were not before."""
    rows = store.read_table(path).to_pylist()
    covered = [row for row in rows if row["reason"] != FORGOTTEN and tombstones.covers(row)]
    for row in covered:
        rows[row["part_row"]] = blank(row)
    if covered:
        store.publish_table(path, pa.Table.from_pylist(rows, CORPUS), replace=True, row_group_size=GROUP_ROWS)
    return [row["part_row"] for row in rows if row["reason"] == FORGOTTEN], len(covered)


def erase_from_run(store: Store, plan: Plan, blanks: dict[str, list[int]] | None = None) -> bool:
    """`blanks` are each part's blank rows, if they are known. Returns whether the run has any."""
    if blanks is None:
        tombstones = Tombstones.of(store)
        paths = [store.part(part.part_id) for part in plan.parts] if tombstones.marks else []
        blanks = {path: blank_part(store, path, tombstones)[0] for path in paths}
    rows = [first + row for part, first in plan.placed_parts() for row in blanks.get(store.part(part.part_id), [])]
    if not rows:
        return False
    folder, shards = store.run(plan.run_id), {row // plan.shard_size for row in rows}
    present = [PurePosixPath(path) for path in store.list(folder)]
    # While this is missing, the sums may still count a row that the scores have lost.
    receipt = f"{folder}/erased/{short_hash(rows)}"
    for path in present:
        is_sharded = path.parent.name in ("documents", "scores")
        is_result = path.is_relative_to(f"{folder}/results") and path.stem not in SUMS
        if int(path.stem) in shards if is_sharded else is_result:
            table = store.read_table(str(path))
            if len(kept := table.filter(~pc.field("row_index").isin(rows))) < len(table):
                store.delete([receipt])
                store.publish_table(str(path), kept, replace=True)
    if not store.has(receipt):
        store.delete(str(path) for path in present if path.suffix == ".html")
        for path in (path for path in present if path.stem in SUMS):
            _sum_again(store, plan, path, present)
        store.publish_text(receipt, "")
    return True


def keep_held_terms(store: Store, views: DuckDBPyConnection, path: str, column: str, kind: str) -> None:
    """Where counts cannot be made again, the tokens or words that no document has any more are dropped."""
    held = views.sql(sql.read("stages/own_frequencies"), params={"kind": kind}).to_arrow_table()["term"]
    table = store.read_table(path)
    if len(kept := table.filter(pc.is_in(table[column], held.combine_chunks()))) < len(table):
        store.publish_table(path, kept, replace=True)


def _sum_again(store: Store, plan: Plan, sums: PurePosixPath, present: list[PurePosixPath]) -> None:
    documents = [StoredFile(table="documents", path=str(path)) for path in present if path.parent.name == "documents"]
    scores = [StoredFile(table="scores", path=str(path)) for path in present if path.parent == sums.parent / "scores"]
    with open_views(store, [draft(plan.run_id, documents + scores)]) as views:
        if len(documents) == len(scores) == len(plan.shards):
            for explainer in store.read_table(str(sums), ["explainer"])["explainer"][:1].to_pylist():
                publish_sums(store, views, str(sums), explainer, replace=True)
        else:  # its token rows have expired
            kind = sums.stem.removesuffix("_sums")
            keep_held_terms(store, views, str(sums), kind, kind)
