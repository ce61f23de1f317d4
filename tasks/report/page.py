"""The page: the verdict, then each section that the run has something for."""

import base64
import hashlib
from pathlib import PurePath

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.drilldown import drilldown
from saliency_ops.tasks.report.inputs import ReportInputs
from saliency_ops.tasks.report.library import asset, charting_library
from saliency_ops.tasks.report.problems import problems
from saliency_ops.tasks.report.sections import SECTIONS
from saliency_ops.tasks.report.templating import render

FINGERPRINT_BYTES = 256  # a page's fingerprint is within its first so many bytes
_MOST_BYTES = 4_800_000


def render_report(inputs: ReportInputs) -> str:
    scripts = [asset("prelude.js"), charting_library(), asset("report.js")]
    hashes = [f"'sha256-{base64.b64encode(hashlib.sha256(each.encode()).digest()).decode()}'" for each in scripts]
    page: dict[str, object] = {"scripts": scripts, "script_hashes": hashes, "style": asset("report.css")}
    with inputs.open_run() as views:
        context = Context(views, inputs)
        notes: list[object] = []  # the sections' templates add to it
        sections = {
            name: render(f"sections/{name}", context, section=name, notes=notes, **values)
            for name, gather in SECTIONS.items()
            if (values := gather(context)) is not None
        }
        sections = {"findings": render("findings", context, problems=problems(context), notes=notes)} | sections
        model = context.run["model"]
        page |= {"sections": sections, "model_name": PurePath(model).name or model}
        room = _MOST_BYTES - len(render("page", context, mentions="", **page).encode())
        return f"{render('page', context, mentions=drilldown(context, room), **page)}\n"
