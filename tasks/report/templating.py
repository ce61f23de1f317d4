"""Jinja2 over the folder templates/. Every value is escaped, so users' text is never markup."""

from datetime import UTC

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from saliency_ops.tasks.report.charts import GREY, colours
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.summary import LOWER_IS_BETTER, VERDICTS
from saliency_ops.tasks.report.text import clipped, figures, share, visible
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.sharing.masking import MASK

TEMPLATES = Environment(
    loader=PackageLoader("saliency_ops.tasks.report"),
    autoescape=True,
    finalize=lambda value: visible(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    extensions=["jinja2.ext.do"],
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
TEMPLATES.globals.update(MASK=MASK, GREY=GREY, LOWER_IS_BETTER=LOWER_IS_BETTER, VERDICTS=VERDICTS, colours=colours)
TEMPLATES.filters.update(
    clipped=clipped,
    counted=counted,
    figures=figures,
    share=share,
    commas="{:,}".format,
    time=lambda moment, zone=UTC: f"{moment.astimezone(zone):%Y-%m-%d %H:%M}",
    one_line=lambda prose: Markup(" ").join(escape(prose).split()),
)


def render(template: str, context: Context, /, **values: object) -> Markup:
    """Every template has the context as `report`, and the run's facts and counts as `run`."""
    return Markup(TEMPLATES.get_template(f"{template}.html").render(report=context, run=context.run, **values))
