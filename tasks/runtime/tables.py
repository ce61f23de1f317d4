"""Rows as text: an aligned table, CSV or JSON."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from types import SimpleNamespace
from typing import Any, TextIO

from rich.cells import cell_len

from saliency_ops.tasks.runtime.terminal import printable

Row = Sequence[Any]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(names: Row, rows: Iterable[Row], out: TextIO) -> None:
    rows = list(rows)
    cells = [[cell_text(value) for value in row] for row in [names, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    is_number = [any(isinstance(row[index], int | float | Decimal) for row in rows) for index in range(len(names))]
    for row in [cells[0], ["-" * width for width in widths], *cells[1:]]:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [gap + cell if right else cell + gap for cell, gap, right in zip(row, gaps, is_number, strict=True)]
        print("  ".join(padded).rstrip(), file=out)


def write_csv(names: Row, rows: Iterable[Row], out: TextIO) -> None:
    """A text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def field(value: Any) -> Any:
        if isinstance(value, list | tuple | dict):
            value = json.dumps(_plain(value), ensure_ascii=False)
        if not isinstance(value, str):
            return value
        value = f"'{value}" if value.startswith(_FORMULA_STARTS) else value
        return printable(value) if out.isatty() else value

    # The writer quotes only the line ends that it uses itself, so it gets both, and the line keeps the second.
    writer = csv.writer(SimpleNamespace(write=lambda line: print(line.removesuffix("\r\n"), file=out)))
    writer.writerows(map(field, row) for row in chain([names], rows))


def write_json(names: Row, rows: Iterable[Row], out: TextIO) -> None:
    out.write("[")
    for index, row in enumerate(rows):
        out.write(f"{',' if index else ''}\n{json.dumps(_plain(dict(zip(names, row, strict=True))))}")
    out.write("\n]\n")


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(cell_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{cell_text(key)}: {cell_text(item)}" for key, item in value.items()) + "}"
    return "NULL" if value is None else printable(str(value))


def _plain(value: Any) -> Any:
    """The value in JSON's types, which have no NaN or infinity."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
