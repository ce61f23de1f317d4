"""The app: its addresses, its files and its errors. The pages themselves are in pages/."""

from collections.abc import Callable
from importlib.resources import files

import duckdb
from flask import Blueprint, Flask, Response, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.tasks.explorer.guard import guard
from saliency_ops.tasks.explorer.models import Models
from saliency_ops.tasks.explorer.pages import decisions, document, documents, overview, query, word
from saliency_ops.tasks.explorer.rendering import page
from saliency_ops.tasks.explorer.shelf import Shelf, State
from saliency_ops.tasks.report.library import asset, charting_library
from saliency_ops.tasks.store import REPAIR, Store

# Below /runs/RUN. Each function is given that run, and templates know its address by its name.
_PAGES: dict[str, Callable[..., ResponseReturnValue]] = {
    "GET ": overview.overview,
    "GET /series": overview.series,
    "GET /finding": overview.finding,
    "GET /sections/<name>": overview.section,
    "GET /report": overview.report,
    "GET /documents": documents.documents,
    "GET /documents/words": documents.top_words,
    "GET /documents.<any(csv, json):ending>": documents.download,
    "GET /documents/<int:row>": document.document,
    "GET /documents/<int:row>/without": document.without,
    "GET /word": word.word,
    "GET /word/trial": word.trial,
    "GET /decisions": decisions.decisions,
    "POST /decisions/cue": decisions.decide_cue,
    "POST /documents/<int:row>/label": decisions.decide_label,
    "GET /sql": query.query,
}


def create_app(store: Store, token: str, allows_code: bool = False) -> Flask:
    app, runs = Flask(__name__, static_folder=None), Blueprint("run", __name__)
    shelf, models = Shelf(store, State.of(store)), Models(allows_code)
    guard(app, token)

    def refreshed() -> Shelf:
        """Before each page, so that a document is gone as soon as another command has forgotten it."""
        nonlocal shelf
        shelf = fresh = shelf.refreshed()
        return fresh

    @app.get("/")
    def home() -> ResponseReturnValue:
        latest = next(iter(refreshed().runs.values()), None)
        return overview.overview(latest) if latest else page("empty", None, store=str(store))

    @runs.before_request
    def find_run() -> None:
        assert request.view_args is not None
        g.models = models
        g.run = request.view_args["run"] = refreshed().run(request.view_args["run"])

    for rule, view in _PAGES.items():
        method, path = rule.split(" ", 1)
        runs.add_url_rule(f"/runs/<run>{path}", view_func=view, methods=[method])
    app.register_blueprint(runs)
    app.add_url_rule("/assets/<any('style.css', 'charts.js', 'explorer.js'):name>", "asset", _asset)
    for kind in HTTPException, InputError, RunError, OSError, duckdb.Error:
        app.register_error_handler(kind, _error)
    return app


def _asset(name: str) -> Response:
    own = files(__package__).joinpath("templates")
    match name:
        case "style.css":
            text = asset("report.css") + own.joinpath("explorer.css").read_text("utf-8")
        case "charts.js":
            text = f"{{\n{asset('prelude.js')}\n}}\n{charting_library()}"
        case _:
            text = f"{{\n{asset('report.js')}\n}}\n{own.joinpath(name).read_text('utf-8')}"
    response = Response(text, mimetype="text/css" if name.endswith(".css") else "text/javascript")
    response.cache_control.no_cache = True
    response.add_etag()
    response.make_conditional(request)
    return response


def _error(error: Exception) -> ResponseReturnValue:
    status, message = 400 if isinstance(error, InputError) else 500, str(error)
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or ""
    if isinstance(error, duckdb.IOException):
        message = f"{first_line(error)}\nIf the store has just changed, load the page again. Otherwise {REPAIR}"
    return page("error", g.get("run"), status=status, message=message), status
