"""Each explainer's sums by token and by word, so that a run can be queried without its token scores."""

from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops import sql
from saliency_ops.tasks.audit.plan import Plan
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.audit.stage import Output, StoreStage
from saliency_ops.tasks.audit.stages.scores import expired
from saliency_ops.tasks.store import TABLES, Damaged, Store, StoredFile, Views, open_files, paths
from saliency_ops.tasks.store.query import only_shards

_KINDS = {"token_sums": "token", "word_sums": "word"}
_TOKENS_AT_ONCE = 200_000  # a query holds several hundred bytes for each


class Sums(StoreStage):
    name, activity = "sums", "Summing the scores"

    def outputs(self, run: Run) -> list[Output]:
        outputs, pruned = [], expired(run)
        for explainer in run.scorers:
            results, scores = run.results(explainer), run.shard_paths(explainer)
            outputs += [Output(results.table(table), table, explainer.spec, follows=scores) for table in _KINDS]
            if explainer in pruned:
                outputs.append(Output(results.reasons, "scores", explainer.spec, needs=scores))
        return [replace(output, job=job) for job, output in enumerate(outputs)]

    def describe(self, run: Run, missing: list[Output]) -> list[str]:
        return []

    def make(self, run: Run, missing: list[Output]) -> None:
        scores = {path for output in missing for path in output.follows}
        with _open(run.store, run.plan, scores) as views:
            groups = shard_groups(views)
            for output in missing:
                if output.table in _KINDS:
                    run.store.publish_table(output.path, summed(views, output.table, str(output.explainer), groups))
                else:
                    publish_reasons(run.store, output.path, output.needs)

    def after_erasure(self, store: Store, plan: Plan) -> None:
        """Sums that cannot be made again just now are deleted, and `verify` makes them."""
        versions = store.versions(plan.paths.folder)
        for path in (path for path in versions if paths.name_of(path) in _KINDS):
            scores = [paths.Results.holding(path).numbered("scores", shard) for shard in plan.shards]
            try:
                _sum_again(store, plan, versions[path][-1], scores if versions.keys() >= set(scores) else [])
            except (duckdb.Error, Damaged):
                store.delete(versions[path])


def summed(views: Views, table: str, explainer: str, groups: Sequence[Collection[int]] = ()) -> pa.Table:
    """One group of shards at a time, so that memory follows the vocabulary and not the corpus.

    For tokens, the views must show only one run.
    """
    stage, params, folded_count = sql.read(f"stages/{table}"), {"explainer": explainer}, 0
    for index, shards in enumerate(groups or [None]):
        with nullcontext() if shards is None else only_shards(views, shards):
            start = "insert into _partial_sums by name" if index else "create or replace temp table _partial_sums as"
            views.execute(f"{start} {stage}", params)
        ((count,),) = views.execute("select count(*) from _partial_sums").fetchall()
        if count > _TOKENS_AT_ONCE + 2 * folded_count:  # no sooner, or the time would be groups × vocabulary
            ((folded_count,),) = views.execute(sql.read("stages/folded_sums")).fetchall()
    sums = views.sql(sql.read(f"stages/total_{table}"), params=params).to_arrow_table()
    views.execute("drop table _partial_sums")
    return sums.cast(TABLES[table])


def publish_reasons(store: Store, path: str, scores: Sequence[str]) -> None:
    """Of expired scores, only the rows stay that say why a document had none."""
    rows = [store.read_table(each, where=pc.field("reason").is_valid()) for each in scores]
    store.publish_table(path, pa.concat_tables(rows))


def keep_held_terms(store: Store, views: Views, name: str, column: str, kind: str) -> None:
    """Where counts cannot be made again, the tokens or words that no document has any more are dropped."""
    held = views.sql(sql.read("stages/own_frequencies"), params={"kind": kind}).to_arrow_table()["term"]
    store.rewrite(name, lambda table: table.filter(pc.is_in(table[column], held.combine_chunks())))


def _sum_again(store: Store, plan: Plan, name: str, scores: list[str]) -> None:
    table = paths.name_of(name)
    with _open(store, plan, scores) as views:
        if not scores:
            keep_held_terms(store, views, name, _KINDS[table], _KINDS[table])
        elif explainers := store.read_table(name, ["explainer"])["explainer"][:1].to_pylist():
            sums = summed(views, table, explainers[0], shard_groups(views))
            store.rewrite(name, lambda _: sums)


def _open(store: Store, plan: Plan, scores: Collection[str]) -> Views:
    files = [StoredFile(table="documents", path=plan.paths.documents(shard)) for shard in plan.shards]
    return open_files(store, plan.run_id, files + [StoredFile(table="scores", path=path) for path in scores])


def shard_groups(views: Views) -> list[set[int]]:
    groups, room = list[set[int]](), 0
    for path, token_count in views.execute(sql.read("stages/shard_sizes")).fetchall():
        if room <= 0:
            groups.append(set())
            room = _TOKENS_AT_ONCE
        groups[-1].add(int(paths.name_of(path)))
        room -= token_count
    return groups
