"""A run's verdict, its series, each finding with its evidence, and the report's sections."""

import math
from functools import lru_cache

from flask import Response, request
from markupsafe import Markup
from werkzeug.exceptions import NotFound

from saliency_ops.sql import Row
from saliency_ops.tasks.explorer.pages.documents import listing
from saliency_ops.tasks.explorer.rendering import address, page, render
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.explorer.selection import Selection
from saliency_ops.tasks.report import ReportInputs, render_report
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.problems import with_examples
from saliency_ops.tasks.report.sections import SECTIONS
from saliency_ops.tasks.report.settled import settle_findings
from saliency_ops.tasks.report.verdict import Verdict
from saliency_ops.tasks.store.query import open_manifests

_RUNS_A_PAGE = 10
# The evidence for a kind of finding is a section of the report, or else the table of sql/explorer/evidence_KIND.sql.
_SECTIONS = {"weak-slice": "slices", "label-issues": "predictions", "drift": "trend"}
_TABLES = "identity", "truncation", "served-mismatch"


def overview(run: ShownRun) -> str:
    return page("overview", run, verdict=run.verdict, series=run.shelf.series)


def series(run: ShownRun) -> str:
    """The runs of its series, or those that are in none, with their verdicts."""
    runs = run.shelf.series[run.facts.series_id]
    last = math.ceil(len(runs) / _RUNS_A_PAGE)
    number = min(max(request.args.get("page", runs.index(run) // _RUNS_A_PAGE + 1, int), 1), last)
    shown = tuple(runs[(number - 1) * _RUNS_A_PAGE :][:_RUNS_A_PAGE])
    return page("series", run, rows=_verdicts(shown), number=number, last=last, current=request.args.get("current"))


@lru_cache(maxsize=64)
def _verdicts(runs: tuple[ShownRun, ...]) -> list[Row]:
    """All on one connection, since the findings take longer to plan than to work out."""
    if len(runs) == 1:
        return [{"run": runs[0], "verdict": runs[0].verdict}]
    store = runs[0].shelf.store
    with open_manifests(store, [run.manifest for run in runs]) as views:
        settle_findings(views)
        return [{"run": run, "verdict": Verdict.of(views, run.run_id, str(store), run.facts.settings)} for run in runs]


def finding(run: ShownRun) -> str:
    """It is named by what it is about, since its rank changes with each decision."""
    asked = {name: request.args.get(name) for name in ("kind", "cue", "target")}
    if not (problems := [each for each in run.verdict.problems if asked.items() <= each.items()]):
        raise NotFound("This run has no such finding. It may have been settled by a decision, or by new labels.")
    kind, cue = problems[0]["kind"], problems[0]["cue"]
    with run.quoting(problems[0]["examples"] or []) as context:
        (problem,) = with_examples(context, problems[:1])
    return page(
        "finding",
        run,
        problem=problem,
        report=context,
        cues=run.tested(cue) if kind == "artefact" else [],
        section=_SECTIONS.get(kind),
        table=run.rows(f"explorer/evidence_{kind.partition('-')[0]}", cue=cue or "") if kind in _TABLES else [],
        **listing(run, Selection.behind(problem, run)),
    )


def section(run: ShownRun, name: str) -> str:
    if name not in SECTIONS:
        raise NotFound(f"The report has no section {name}.")
    body, addresses = _section(run, name)
    return page("section", run, name=name, body=body, addresses=addresses)


@lru_cache(maxsize=64)
def _section(run: ShownRun, name: str) -> tuple[Markup, list[str]]:
    """With the address of each word that can be clicked."""
    inputs = ReportInputs.of(run.shelf.store, run.run_id)
    with inputs.open_run() as views:
        context = Context(views, inputs, shows_details=True)
        context.verdict = run.verdict
        if (values := SECTIONS[name](context)) is None:
            return Markup(), []
        body = render(f"sections/{name}", report=context, run=context.run, section=name, notes=[], **values)
    return body, [address("word", run, cue=each.word, explainer=each.explainer) for each in context.mentions]


def report(run: ShownRun) -> Response:
    """Made anew, since the stored one may not know of an erasure that is under way. It has its own policy."""
    return Response(_report(run), headers={"Content-Security-Policy": "frame-ancestors 'none'"})


@lru_cache(maxsize=2)
def _report(run: ShownRun) -> str:
    return render_report(ReportInputs.of(run.shelf.store, run.run_id))
