"""The documents that both sides hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.tasks.compare.redactions import redacted_alike
from saliency_ops.tasks.compare.results import ChangedDocument
from saliency_ops.tasks.compare.sides import Sides
from saliency_ops.tasks.compare.tallies import scratch_table

# Beyond this the token rows cost much to read, and the stored sums have documents enough without pairing.
MOST_PAIRED_TOKENS = 5_000_000


@dataclass(frozen=True)
class Pairs:
    is_same_corpus: bool = False
    shared_count: int | None = None
    changed_count: int | None = None
    changed: list[ChangedDocument] = field(default_factory=list)
    flips: dict[str, tuple[int, int]] = field(default_factory=dict)  # the documents that each class gained and lost
    pairs_words: bool = False
    notes: list[str] = field(default_factory=list)


@contextmanager
def paired(views: DuckDBPyConnection, sides: Sides, top: int) -> Iterator[Pairs]:
    """Match the sides' texts in the table `_compared_pairs`, unless they are different windows of one series."""
    if sides.are_separate_windows:
        yield Pairs()
        return
    with (
        redacted_alike(views, sides.redactors),
        scratch_table(views, "pairs", run_ids=sides.run_ids, baseline_ids=sides.baseline_ids),
    ):
        (counts,) = sql.rows(views, "compare/pair_counts")
        is_same, changed_count = counts["is_same_corpus"], counts["changed_count"]
        changed = sql.rows(views, "compare/changed", run_ids=sides.run_ids, top=top) if changed_count else []
        given = {"run_ids": sides.run_ids, "class_names": sides.class_names_json}
        flips = sql.rows(views, "compare/flips", **given) if is_same else []
        has_expired = any(run.has_tokens is False for run in sides.both)
        is_small = counts["token_count"] <= MOST_PAIRED_TOKENS
        note = "Token rows have expired, so words are not tested pair by pair, and small changes may be missed."
        yield Pairs(
            is_same_corpus=is_same,
            shared_count=counts["shared_count"],
            changed_count=changed_count,
            changed=[ChangedDocument(**row) for row in changed],
            flips={row["target"]: (row["gained_count"], row["lost_count"]) for row in flips},
            pairs_words=is_same and is_small and not has_expired,
            notes=[note] if is_same and is_small and has_expired else [],
        )
