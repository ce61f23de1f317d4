"""A run's verdict as a notebook shows it: the top of the report, with no script."""

from collections.abc import Sequence

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.inputs import ReportInputs
from saliency_ops.tasks.report.templating import render
from saliency_ops.tasks.store import Store


def render_verdict(store: Store, run_id: str, report: str | None, alerts: Sequence[str]) -> str:
    inputs = ReportInputs.of(store, run_id)
    with inputs.open_run() as views:
        return str(render("notebook", Context(views, inputs), place=report, alerts=alerts))
