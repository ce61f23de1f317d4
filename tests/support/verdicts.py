"""Findings, checks and verdicts on cues, made by hand, so that showing them is tested apart from finding them."""

import pyarrow as pa

from saliency_ops.tasks.report import settled
from saliency_ops.tasks.store import query

_SCHEMAS = {}  # kept, since these views are slow to plan


def finding(message, severity="high", kind="artefact", cue=None, examples=(), **more):
    given = {"message": message, "severity": severity, "kind": kind, "cue": cue, "examples": list(examples)}
    return {"target": "a", "doc_count": 5, "impact": 0.25, "advice": "Retrain it.", "command": None} | given | more


def check(kind, tested_count, message, smallest_effect=0.1):
    return {"kind": kind, "tested_count": tested_count, "smallest_effect": smallest_effect, "message": message}


def shortcut(word, verdict, ci_low, **more):
    rates = {"flip_rate": ci_low + 0.1, "ci_low": ci_low, "ci_high": ci_low + 0.2}
    given = {"word": word, "words": word.split(" + "), "verdict": verdict, "target": "a", "doc_count": 5}
    given |= {"beats_neutral": True}
    return given | rates | {"reason": "It is so.", "form": "word", "place": "anywhere", "is_accepted": False} | more


def pretend(patch, **rows_by_view):
    """While the monkeypatch holds, these views have just these rows, for the run `run`. Other columns are null."""
    open_views = query._open

    def opened(*arguments, **options):
        views = open_views(*arguments, **options)
        patch.setattr(settled, "_latest", {})  # these rows change while the store does not
        for name, rows in rows_by_view.items():
            ranked = [{"run_id": "run", "rank": rank} | row for rank, row in enumerate(rows, 1)]
            if name not in _SCHEMAS:
                _SCHEMAS[name] = views.sql(f"from {name} limit 0").to_arrow_table().schema
            schema = _SCHEMAS[name]
            views.from_arrow(pa.Table.from_pylist(ranked, schema)).query("made", f"create table _{name} as from made")
            views.execute(f"create or replace view {name} as from _{name}")
        return views

    patch.setattr(query, "_open", opened)
