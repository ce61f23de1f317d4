"""The findings that a run's manifest lists, for the `alerts` view."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from saliency_ops import sql
from saliency_ops.tasks.alerts.findings import AlertFinding, by_alert
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.sharing.masking import private_words
from saliency_ops.tasks.store import (
    TABLES,
    Damaged,
    Manifest,
    Store,
    StoredFile,
    amend_manifest,
    connect,
    open_files,
    open_run,
    paths,
)
from saliency_ops.tasks.store.manifest import with_checksums

TABLE = "alerts"


def record_alerts(store: Store, run_id: str, findings: Sequence[AlertFinding]) -> None:
    """Store these findings in place of the run's earlier ones."""
    rows = [
        {"run_id": run_id, "rank": rank, **finding.stored()}
        for own in by_alert(findings).values()
        for rank, finding in enumerate(own, 1)
    ]
    files = []
    if rows:
        # Sums of floats differ in their last digits from one query to the next, and that is no new finding.
        name = short_hash([row | {"value": f"{row['value'] or 0:.6g}"} for row in rows])
        store.publish_table(
            path := paths.RunPaths(run_id).table(TABLE, name), pa.Table.from_pylist(rows, TABLES[TABLE])
        )
        files = with_checksums(store, run_id, [StoredFile(table=TABLE, path=path)])

    def with_these(manifest: Manifest) -> Manifest:
        return Manifest(run=manifest.run, files=[file for file in manifest.files if file.table != TABLE] + files)

    amend_manifest(store, run_id, with_these)


def private_alert_words(store: Store, run_id: str, words: set[str]) -> set[str]:
    """Those of a run's recorded words that must be masked.

    A word that fell may be only in the baseline, so one that the run lacks is judged by the whole store. One that no
    stored text has any more cannot be judged, and is masked.
    """
    private, unjudged = set[str](), set(words)
    for open_views in partial(open_run, store, run_id), partial(connect, str(store), superseded=True):
        if unjudged:
            with open_views() as views:
                held = {row["word"] for row in sql.rows(views, "alerts/held_words", words=sorted(unjudged))}
                private, unjudged = private | private_words(views, held), unjudged - held
    return private | unjudged


def drop_alerts_of_lost_words(store: Store, documents: Sequence[StoredFile]) -> None:
    """Any run's alerts may name a word of its baseline. Those go whose word none of these documents has any more."""
    readable, words = [], set[str]()
    for names in (names for path, names in store.versions(paths.RUNS).items() if paths.kind(path) == TABLE):
        try:
            words.update(store.read_table(names[-1], ["word"])["word"].drop_null().to_pylist())
            readable.append(names[-1])
        except Damaged:
            store.delete(names)
    if words:
        with open_files(store, "all", documents) as views:
            held = {row["word"] for row in sql.rows(views, "alerts/held_words", words=sorted(words))}
        is_lost = pc.field("word").isin(pa.array(words - held, pa.string()))
        for name in readable:
            store.rewrite(name, lambda table: table.filter(~is_lost))
