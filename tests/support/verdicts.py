"""Findings and checks made by hand, so that what is shown of them is tested apart from how each kind is found."""

import pyarrow as pa

from saliency_ops.tasks.store import query


def finding(message, severity="high", kind="artefact", cue=None, examples=(), **more):
    given = {"message": message, "severity": severity, "kind": kind, "cue": cue, "examples": list(examples)}
    return {"target": "a", "doc_count": 5, "impact": 0.25, "advice": "Retrain it.", "command": None} | given | more


def check(kind, tested_count, message):
    return {"kind": kind, "tested_count": tested_count, "smallest_effect": None, "message": message}


def pretend(patch, **rows_by_view):
    """While the monkeypatch holds, these views have just these rows, for the run `run`. Other columns are null."""
    open_views = query._open

    def opened(*arguments, **options):
        views = open_views(*arguments, **options)
        for name, rows in rows_by_view.items():
            ranked = [{"run_id": "run", "rank": rank} | row for rank, row in enumerate(rows, 1)]
            schema = views.sql(f"from {name} limit 0").to_arrow_table().schema
            views.from_arrow(pa.Table.from_pylist(ranked, schema)).query("made", f"create table _{name} as from made")
            views.execute(f"create or replace view {name} as from _{name}")
        return views

    patch.setattr(query, "_open", opened)
