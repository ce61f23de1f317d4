"""What is read of each run by itself, before runs are pooled into sides."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from saliency_ops import sql


@dataclass(frozen=True)
class Counts:
    doc_count: int
    predicted: Counter[str]  # by class


@dataclass(frozen=True)
class Tallies:
    counts: dict[str, Counts]  # by run
    holders: dict[str, set[str]]  # the runs in which each explainer scored words
    shares: str  # the table or view that has the words' sums

    def pooled(self, run_ids: list[str], class_names: dict[str, str]) -> Counts:
        predicted = Counter[str]()
        for run_id in run_ids:
            predicted.update({class_names.get(name, name): n for name, n in self.counts[run_id].predicted.items()})
        return Counts(sum(self.counts[run_id].doc_count for run_id in run_ids), predicted)


@contextmanager
def scratch_table(views: DuckDBPyConnection, name: str, **parameters: object) -> Iterator[None]:
    """Make the table `_compared_NAME` by the query of that name, and drop it afterwards."""
    views.execute(sql.read(f"compare/{name}"), parameters).fetchall()
    try:
        yield
    finally:
        views.execute(f"drop table if exists _compared_{name}").fetchall()


@contextmanager
def tallied(views: DuckDBPyConnection, run_ids: list[str], is_reused: bool = False) -> Iterator[Tallies]:
    sizes, predicted = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for row in sql.rows(views, "compare/rates", run_ids=run_ids):
        sizes[row["run_id"]], predicted[row["run_id"]][row["class"]] = row["doc_count"], row["predicted_count"]
    counts = {run_id: Counts(sizes[run_id], predicted[run_id]) for run_id in run_ids}
    shares = "_compared_shares" if is_reused else "_class_shares"
    with scratch_table(views, "shares", run_ids=run_ids) if is_reused else nullcontext():
        found = sql.rows(views, "compare/explainers", run_ids=run_ids, shares=shares)
        yield Tallies(counts, {row["explainer"]: set(row["run_ids"]) for row in found}, shares)
