"""What judging a run found, as files that its manifest lists: the alerts, and the comparison with its baseline."""

from collections.abc import Sequence

import pyarrow as pa

from saliency_ops import sql
from saliency_ops.tasks.alerts.findings import AlertFinding, by_alert
from saliency_ops.tasks.runtime import short_hash
from saliency_ops.tasks.sharing.masking import MASK, private_words
from saliency_ops.tasks.store import (
    TABLES,
    Damaged,
    Manifest,
    Store,
    StoredFile,
    Views,
    amend_manifest,
    connect,
    open_run,
    paths,
)
from saliency_ops.tasks.store.manifest import with_checksums

ALERTS, DRIFT = "alerts", "drift"


def record_alerts(store: Store, run_id: str, findings: Sequence[AlertFinding]) -> None:
    """Store these findings in place of the run's earlier ones."""
    rows = [
        {"run_id": run_id, "rank": rank, **finding.stored()}
        for own in by_alert(findings).values()
        for rank, finding in enumerate(own, 1)
    ]
    # Sums of floats differ in their last digits from one query to the next, and that is no new finding.
    name = short_hash([row | {"value": f"{row['value'] or 0:.6g}"} for row in rows])
    record_table(store, run_id, ALERTS, name, pa.Table.from_pylist(rows, TABLES[ALERTS]))


def record_table(store: Store, run_id: str, table: str, name: str, rows: pa.Table) -> None:
    """List these rows as the run's whole table. A comparison that is damaged or lost is unlisted on the way."""
    files = []
    if rows:
        store.publish_table(path := paths.RunPaths(run_id).table(table, name), rows)
        files = with_checksums(store, run_id, [StoredFile(table=table, path=path)])

    def with_these(manifest: Manifest) -> Manifest:
        others = [file for file in manifest.files if file.table != table]
        kept = [file for file in others if file.table != DRIFT or is_intact(store, file)]
        return Manifest(run=manifest.run, files=kept + files)

    amend_manifest(store, run_id, with_these)


def is_intact(store: Store, file: StoredFile) -> bool:
    try:
        return file.checksummed(store).sha256 == file.sha256
    except (Damaged, FileNotFoundError):
        return False


def private_alert_words(store: Store, run_id: str, words: set[str]) -> dict[str, str]:
    """Those of a run's recorded words and cues that must be masked, each with the form that may be shown.

    A word that fell may be only in the baseline, so one that the run lacks is judged by the whole store. One that no
    stored text has any more cannot be judged, and is masked.
    """
    if not words:
        return {}
    with open_run(store, run_id) as views:
        drifted = words & {
            word for (word,) in views.execute("select word from alerts where alert = 'drift'").fetchall()
        }
        foreign = drifted - held_words(views, drifted)
        private = private_words(views, words - foreign)
    if not foreign:
        return private
    with connect(str(store), superseded=True) as views:
        held = held_words(views, foreign)
        return private | private_words(views, held) | dict.fromkeys(foreign - held, MASK)


def held_words(views: Views, words: set[str]) -> set[str]:
    """Those that some document of the views has."""
    return {row["word"] for row in sql.rows(views, "alerts/held_words", words=sorted(words))} if words else set()
