"""Text for a terminal, from the Jinja2 templates in templates/. Users' text is shown, never obeyed."""

from collections.abc import Iterable
from io import StringIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from saliency_ops.tasks.runtime import counted, printable, write_table
from saliency_ops.tasks.runtime.tables import Row
from saliency_ops.tasks.sharing.masking import masked


class _Table(str):
    """Several lines, which are printable already."""


def _table(heads: Row, rows: Iterable[Row]) -> _Table:
    write_table(heads, rows, text := StringIO())
    return _Table(text.getvalue().removesuffix("\n"))


_TEMPLATES = Environment(
    loader=PackageLoader("saliency_ops.tasks.sharing"),
    finalize=lambda value: value if isinstance(value, _Table) else printable(str(value)),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    extensions=["jinja2.ext.do"],
)
_TEMPLATES.globals["table"] = _table
_TEMPLATES.filters.update(masked=masked, counted=counted, printable=printable, figures=format, commas="{:,}".format)


def render_text(name: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.txt").render(values)
