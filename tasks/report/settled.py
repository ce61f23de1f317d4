"""The views of findings take a second to plan. A summary and a report read them often, so they are worked out once."""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from saliency_ops import sql

_VIEWS = "_cue_verdicts", "shortcuts", "findings", "checks"  # the others all draw on the first
_latest: dict[str, dict[str, pa.Table]] = {}  # one entry, since an audit's summary follows its report


def settle_findings(views: DuckDBPyConnection) -> None:
    """Replace the views with their rows, on this connection."""
    ((source,),) = views.execute(sql.read("summary/source")).fetchall()
    tables = _latest.get(source, {})
    for name in _VIEWS:
        if name not in tables:
            tables[name] = views.sql(f"from {name}").to_arrow_table()
        views.from_arrow(tables[name]).query("_settled_rows", f"create table _settled_{name} as from _settled_rows")
        views.execute(f"create or replace view {name} as from _settled_{name}")
    _latest.clear()
    _latest[source] = tables
