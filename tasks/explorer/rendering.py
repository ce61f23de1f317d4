"""The report's templates and the explorer's own, with nothing masked: these pages do not travel."""

from flask import request, url_for
from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.report.sections.trend import window_name
from saliency_ops.tasks.report.templating import TEMPLATES
from saliency_ops.tasks.report.text import shortened

_PAGES = TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader("saliency_ops.tasks.explorer"), PackageLoader("saliency_ops.tasks.report")])
)


def address(page: str, run: ShownRun, /, **arguments: object) -> str:
    given = {name: value for name, value in arguments.items() if value not in (None, "")}
    return url_for(f"run.{page}", run=run.run_id, **given)  # type: ignore[arg-type]


_PAGES.filters = _PAGES.filters | {"clipped": lambda text, length=60: shortened(text, length)}
_PAGES.globals = _PAGES.globals | {"address": address, "url_for": url_for, "window_name": window_name}


def render(template: str, /, **values: object) -> Markup:
    return Markup(_PAGES.get_template(f"{template}.html").render(values))


def page(template: str, shown: ShownRun | None, /, **values: object) -> str:
    """A part that explorer.js loads into another page comes without the frame."""
    frame = "bare.html" if "X-Part" in request.headers else "frame.html"
    return render(template, frame=frame, shown=shown, page=(request.endpoint or "").removeprefix("run."), **values)
