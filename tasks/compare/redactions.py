"""Runs that hide different details store one text in different ways, and so have different words."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pyarrow as pa
from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.redaction.redactor import Redactor, joint_redactor, redactor_of

_TEXTS = pa.schema({"run_id": pa.string(), "row_index": pa.int64(), "text": pa.string(), "text_pair": pa.string()})
_ROWS_AT_ONCE = 2_000


def run_redactors(views: DuckDBPyConnection) -> dict[str, Redactor]:
    return {row["run_id"]: redactor_of(sorted(row["entries"])) for row in sql.rows(views, "compare/redactions")}


@contextmanager
def redacted_alike(views: DuckDBPyConnection, redactors: Mapping[str, Redactor]) -> Iterator[None]:
    """The table `_redacted_alike` has the texts that change if each of these runs hides what any of them does."""
    joint, batches = joint_redactor(redactors.values()), list[pa.RecordBatch]()
    if run_ids := [run_id for run_id, own in redactors.items() if own != joint]:
        query = f"select {', '.join(_TEXTS.names)} from documents where run_id in $run_ids"
        for batch in views.sql(query, params={"run_ids": run_ids}).to_arrow_reader(_ROWS_AT_ONCE):
            rows = batch.to_pylist()
            hidden = (row | {name: row[name] and joint(row[name]) for name in ("text", "text_pair")} for row in rows)
            changed = [after for before, after in zip(rows, hidden, strict=True) if after != before]
            batches.append(pa.RecordBatch.from_pylist(changed, _TEXTS))
    views.register("_redacted_alike", pa.Table.from_batches(batches, _TEXTS))
    try:
        yield
    finally:
        views.unregister("_redacted_alike")
