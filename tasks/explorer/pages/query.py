"""The user's own SQL: one query, over the views of the whole store, with no way to any other file."""

import threading
from functools import lru_cache

import duckdb
from flask import request
from flask.typing import ResponseReturnValue

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.explorer.pages.documents import as_file
from saliency_ops.tasks.explorer.rendering import page
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.explorer.shelf import Shelf
from saliency_ops.tasks.runtime.tables import cell_text
from saliency_ops.tasks.store import Views
from saliency_ops.tasks.store.query import open_confined

_MOST_ROWS, _MOST_SECONDS = 500, 120


def query(run: ShownRun) -> ResponseReturnValue:
    typed, names, rows, problem = request.args.get("q", "").strip(), [], [], None
    with _confined(run.shelf, not run.is_current).cursor() as views:
        listed = views.execute(
            "select view_name from duckdb_views() where not internal and view_name[1] != '_' order by all"
        ).fetchall()
        timer = threading.Timer(_MOST_SECONDS, views.interrupt)
        timer.start()
        try:
            if typed:
                result = _executed(run, views, typed)
                if "download" in request.args:
                    return as_file(result, "query.csv")
                names, rows = [name for name, *_ in result.description], result.fetchmany(_MOST_ROWS + 1)
        except duckdb.InterruptException:
            problem = f"The query was stopped after {_MOST_SECONDS} seconds. `saliency query` has no such limit."
        except (duckdb.Error, InputError, OverflowError) as error:
            problem = str(error)
        finally:
            timer.cancel()
    shown = [[(value, cell_text(value)) for value in row] for row in rows[:_MOST_ROWS]]
    values = {"typed": typed, "names": names, "rows": shown, "has_more": len(rows) > _MOST_ROWS, "problem": problem}
    return page("query", run, views=[name for (name,) in listed], **values), 400 if problem else 200


@lru_cache(maxsize=2)
def _confined(shelf: Shelf, superseded: bool) -> Views:
    return open_confined(shelf.store, superseded)


def _executed(run: ShownRun, views: Views, typed: str) -> Views:
    if run.shelf.is_erasing:  # the views hide those rows, but a query could read the files beneath them
        raise InputError("Documents are being forgotten. Try again when that is done; `saliency verify` finishes it.")
    statements = views.extract_statements(typed)
    if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
        raise InputError(
            "This box takes one SELECT, and can only read. A PIVOT is one if it lists its values with IN (…)."
            " `saliency query` takes any statements."
        )
    return views.execute(statements[0])
