"""After an erasure, compare runs again, and drop the alerts and the drift that name what only the forgotten held."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops import sql
from saliency_ops.tasks.alerts.drift import compared_again, document_counts
from saliency_ops.tasks.alerts.record import DRIFT, held_words
from saliency_ops.tasks.alerts.rules import Findings, NewShortcut
from saliency_ops.tasks.store import Damaged, Manifest, Row, Store, Views, open_files, paths
from saliency_ops.tasks.store.manifest import newest_versions
from saliency_ops.tasks.store.query import open_manifests

# Their `word` is a cue of the run's own views, such as a phrase, a pattern or a slice. All others name single words.
_OF_CUES = (Findings.name, NewShortcut.name)


def drop_alerts_of_lost_words(store: Store, manifests: Sequence[Manifest]) -> None:
    """The words go first, since a finding's cue may be a word that drifted."""
    _drop_words(store, manifests)
    _compare_again(store, manifests)
    _drop_cues(store, manifests)


def _drop_words(store: Store, manifests: Sequence[Manifest]) -> None:
    """A run may name a word of its baseline, so a word stays while any run's documents have it."""
    named = _named(store, are_cues=False)
    if words := {row["word"] for rows in named.values() for row in rows}:
        documents = [file for manifest in manifests for file in manifest.files if file.table == "documents"]
        with open_files(store, "all", documents) as views:
            lost = words - held_words(views, words)
        for name in named:
            store.rewrite(name, partial(_without, lost, are_cues=False))


def _compare_again(store: Store, manifests: Sequence[Manifest]) -> None:
    """A run's drift changes with its own documents, and with those of its baseline."""
    listed = [file for each in manifests for file in each.files if file.table == DRIFT]
    if not (names := [file.path for file in newest_versions(store, listed) if store.has(file.path)]):
        return
    with _open_erased(store, [each for each in manifests if not each.is_retired]) as views:
        views.execute(sql.read("alerts/hide_nothing"))
        change = partial(compared_again, views, document_counts(views))
        for name in names:
            store.rewrite(name, change)


def _drop_cues(store: Store, manifests: Sequence[Manifest]) -> None:
    """The views name a cue only while the run's documents bear it out, so an alert keeps it as long as they do."""
    if not (named := _named(store, are_cues=True)):
        return
    run_ids = set(map(paths.run_of, named))
    with _open_erased(store, [each for each in manifests if each.run.run_id in run_ids]) as views:
        held = {(row["run_id"], row["word"]) for row in sql.rows(views, "alerts/held_cues")}
    for name, rows in named.items():
        lost = {row["word"] for row in rows if (row["run_id"], row["word"]) not in held}
        store.rewrite(name, partial(_without, lost, are_cues=True))


def _open_erased(store: Store, manifests: Sequence[Manifest]) -> Views:
    """The manifests do not list the rewritten files yet."""
    return open_manifests(
        store, [Manifest(run=each.run, files=newest_versions(store, each.files)) for each in manifests]
    )


def _named(store: Store, are_cues: bool) -> dict[str, list[Row]]:
    """By file, the rows that name a cue, or those that name a word. A damaged file cannot be sifted, and is deleted."""
    named = {}
    for names in (names for path, names in store.versions(paths.RUNS).items() if paths.kind(path) == "alerts"):
        try:
            table = store.read_table(names[-1])
        except Damaged:
            store.delete(names)
            continue
        if rows := table.filter(_names(table, are_cues)).to_pylist():
            named[names[-1]] = rows
    return named


def _without(lost: set[str], table: pa.Table, are_cues: bool) -> pa.Table:
    return table.filter(~(_names(table, are_cues) & pc.field("word").isin(pa.array(lost, pa.string()))))


def _names(table: pa.Table, are_cues: bool) -> pc.Expression:
    is_cue = pc.field("alert").isin(_OF_CUES) if "alert" in table.column_names else pc.scalar(False)
    return pc.field("word").is_valid() & (is_cue if are_cues else ~is_cue)
