"""The findings that a run's manifest lists, for the `alerts` view."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from saliency_ops import sql
from saliency_ops.tasks.alerts.findings import AlertFinding, by_alert
from saliency_ops.tasks.hashing import short_hash
from saliency_ops.tasks.masking import private_words
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.store.manifest import Manifest, StoredFile, append_manifest
from saliency_ops.tasks.store.query import connect, open_run
from saliency_ops.tasks.store.schemas import ALERTS

TABLE = "alerts"


def record_findings(store: Store, run_id: str, findings: Sequence[AlertFinding]) -> None:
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
        store.publish_table(path := f"{store.run(run_id)}/{TABLE}/{name}.parquet", pa.Table.from_pylist(rows, ALERTS))
        files.append(StoredFile(table=TABLE, path=path).measured(store))

    def build(earlier: Manifest | None) -> Manifest | None:
        if earlier is None or earlier.is_retired:
            return None
        others = [file for file in earlier.files if file.table != TABLE]
        return earlier.model_copy(update={"files": sorted(others + files, key=lambda file: file.path)})

    append_manifest(store, run_id, build)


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


def run_of(path: str) -> str | None:
    """The run whose findings this file holds, if it holds any."""
    parts = path.split("/")
    return parts[1] if parts[::2] == ["runs", TABLE] and path.endswith(".parquet") else None
