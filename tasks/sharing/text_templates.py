"""Text for a terminal, from the Jinja2 templates in templates/. Users' text is shown, never obeyed."""

from collections.abc import Iterable
from io import StringIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from saliency_ops.tasks.runtime import counted, printable, write_table
from saliency_ops.tasks.runtime.tables import Row
from saliency_ops.tasks.sharing.masking import masked

COLUMNS = 120  # of the screen that a summary is made for


class _Lines(str):
    """Several lines, which are printable already."""


def shortened(text: str, width: int) -> str:
    """Printable, and at most so many columns wide."""
    shown = printable(text)
    return shown if cell_len(shown) <= width else f"{set_cell_size(shown, width - 1).rstrip()}…"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def _wrapped(text: str, first: str = "") -> _Lines:
    """A paragraph that starts with `first`, and goes on below the end of that."""
    lines = Text(printable(text)).wrap(Console(), COLUMNS - len(first))
    return _Lines(first + f"\n{' ' * len(first)}".join(line.plain.rstrip() for line in lines))


def _table(heads: Row, rows: Iterable[Row]) -> _Lines:
    write_table(heads, rows, text := StringIO())
    return _Lines(text.getvalue().removesuffix("\n"))


_TEMPLATES = Environment(
    loader=PackageLoader("saliency_ops.tasks.sharing"),
    finalize=lambda value: value if isinstance(value, _Lines) else printable(str(value)),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    extensions=["jinja2.ext.do"],
)
_TEMPLATES.globals.update(table=_table, COLUMNS=COLUMNS)
_TEMPLATES.filters.update(masked=masked, counted=counted, printable=printable, figures=format, commas="{:,}".format)
_TEMPLATES.filters.update(shortened=shortened, padded=_padded, wrapped=_wrapped, width=cell_len)


def render_text(name: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.txt").render(values)
