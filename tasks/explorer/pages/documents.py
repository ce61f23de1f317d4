"""A selection of documents: a page of them, their top words, and all of them as a file."""

import io
import math
import tempfile
from collections import defaultdict
from functools import lru_cache

import duckdb
import pyarrow as pa
from flask import Response, request, send_file

from saliency_ops import sql
from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.problems.cues import pattern_of
from saliency_ops.problems.words import normalise
from saliency_ops.tasks.explorer.cards import cards, other_models
from saliency_ops.tasks.explorer.rendering import page
from saliency_ops.tasks.explorer.runs import ShownRun, spread
from saliency_ops.tasks.explorer.selection import KINDS, ORDERS, Selection, found
from saliency_ops.tasks.report.context import Values
from saliency_ops.tasks.report.excerpts import Asked
from saliency_ops.tasks.report.queries import run_query
from saliency_ops.tasks.runtime import WRITERS
from saliency_ops.tasks.store import Views
from saliency_ops.tasks.store.query import open_manifests

_DOCUMENTS_A_PAGE = 20
_SUMMED_DOCUMENTS, _SUMMED_SHARDS, _VALUE_SHARDS = 2_000, 100, 4


def documents(run: ShownRun) -> tuple[str, int]:
    values = {"kinds": KINDS, "orders": ORDERS, "others": other_models(run), "kept_values": _kept_values(run)}
    selection, problem = Selection(), None
    try:
        values |= listing(run, selection := Selection.of(request.args, run), request.args.get("page", 1, int))
    except InputError as error:  # the form stays, so that it can be put right
        problem = str(error)
    except duckdb.InvalidInputException as error:
        if not pattern_of(selection.cue):
            raise
        problem = f"DuckDB cannot use this pattern. {first_line(error)}"
    return page("search", run, typed=request.args, problem=problem, **values), 400 if problem else 200


def listing(run: ShownRun, selection: Selection, number: int = 1) -> Values:
    """The values of templates/listing.html."""
    selected, beside = found(run, selection), request.args.get("beside", "")
    last = max(1, math.ceil(len(selected) / _DOCUMENTS_A_PAGE))
    number = min(max(number, 1), last)
    rows = selected.at(range(len(selected))[(number - 1) * _DOCUMENTS_A_PAGE :][:_DOCUMENTS_A_PAGE])
    wanted, centre = selection.towards or selection.predicted or None, normalise(selection.cue or selection.text)
    asked = [(own, Asked(row, wanted, centre or None)) for own, row in rows]
    return {
        "selection": selection,
        "beside": beside,
        "count": len(selected),
        "number": number,
        "last": last,
        "cards": cards(asked, selection.explainer_in(run), beside),
    }


@lru_cache(maxsize=16)
def _kept_values(run: ShownRun) -> list[str]:
    """The commonest, as suggestions."""
    return (
        [row["value"] for row in run.rows("explorer/kept_values", spread(run.plan.shards, _VALUE_SHARDS))]
        if run.kept
        else []
    )


def top_words(run: ShownRun) -> str:
    """Those of a large selection come from a sample."""
    selection = Selection.of(request.args, run)
    selected, explainer = found(run, selection), selection.explainer_in(run)
    every = [(own, int(row)) for own, rows in spread(selected.by_shard(), _SUMMED_SHARDS) for row in rows]
    by_run = defaultdict[ShownRun, list[int]](list)
    for own, row in (sample := spread(every, _SUMMED_DOCUMENTS)):
        by_run[own].append(row)
    with open_manifests(run.shelf.store, [own.narrowed(own.shards_of(rows)) for own, rows in by_run.items()]) as views:
        keys = [[own.run_id for own, _ in sample], [row for _, row in sample]]
        views.register("picked", pa.table(keys, pa.schema({"run_id": pa.string(), "row_index": pa.int64()})))
        top = run_query(views, "explorer/top_words", explainer=explainer, rows=sorted({row for _, row in sample}))
    return page("top_words", run, top=top, explainer=explainer, count=len(selected), sample_size=len(sample))


def download(run: ShownRun, ending: str) -> Response:
    selection = Selection.of(request.args, run)
    with selection.opened(run) as views:
        return as_file(views.execute(selection.sql(run)), f"documents.{ending}")


def as_file(result: Views, name: str) -> Response:
    """It is whole before it is sent, so an error never leaves half a file. Excel needs the mark before a CSV."""
    ending = name.rpartition(".")[2]
    out = io.TextIOWrapper(tempfile.TemporaryFile(), "utf-8-sig" if ending == "csv" else "utf-8", newline="")  # noqa: SIM115
    WRITERS[ending]([column for column, *_ in result.description], sql.tuples(result), out)
    (file := out.detach()).seek(0)
    return send_file(file, as_attachment=True, download_name=name, conditional=False)
