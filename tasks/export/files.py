"""Write rows to a new file, in the format that its ending names."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from saliency_ops.basics.buckets import is_url
from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.tasks.corpus.formats.delimited import DELIMITERS, Dialect
from saliency_ops.tasks.corpus.records import as_text
from saliency_ops.tasks.store.publish import publish

Row = Mapping[str, Any]
_PLAIN_CSV = Dialect("comma", "doubled")
_BATCH_ROWS = 10_000
_MOST_SHEET_ROWS, _MOST_CELL_CHARACTERS = 1_048_576, 32_767  # Excel's limits
# What XML cannot hold or would change, and text that looks like the escape for it.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@dataclass(frozen=True)
class Layout:
    """The columns, and how another file writes them if the rows are to be appended to it."""

    columns: Sequence[str]
    dialect: Dialect = _PLAIN_CSV
    encoding: str = "utf-8"
    line_end: str = "\n"
    has_header: bool = True
    schema: pa.Schema | None = None


Writer = Callable[[Path, Layout, Iterable[Row]], None]


def new_path(typed: str, endings: Collection[str]) -> Path:
    """The file that is there may be the corpus, or a sheet that someone has filled in, so it is never replaced."""
    path = Path(typed).expanduser()
    if is_url(typed) or path.suffix.lower() not in endings:
        raise InputError(f"--out must name a local file that ends in one of {', '.join(endings)}, not {typed!r}.")
    if path.exists():
        raise InputError(f"{typed} exists, and an export never replaces a file. Give --out a new name.")
    return path


def write_file(path: Path, writer: Writer, layout: Layout, rows: Iterable[Row], mode: int) -> int:
    """The file appears whole or not at all. Returns the number of rows."""
    numbers = count()
    rows = (row for row, _ in zip(rows, numbers, strict=False))
    try:
        is_ours = publish(path, lambda temporary: writer(temporary, layout, rows), mode=mode)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or first_line(error)}.") from error
    except (UnicodeError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{path} cannot hold these rows: {first_line(error)}. A .jsonl file can.") from error
    if not is_ours:
        raise InputError(f"{path} cannot be written: another file is in its way.")
    return next(numbers)


def write_delimited(path: Path, layout: Layout, rows: Iterable[Row]) -> None:
    dialect = layout.dialect
    with path.open("w", encoding=layout.encoding, errors="surrogateescape", newline="") as file:
        # The writer quotes only the line ends that it uses itself, so it keeps both, and they are replaced here.
        writer = csv.writer(
            SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + layout.line_end)),
            delimiter=DELIMITERS[dialect.delimiter],
            quoting=csv.QUOTE_NONE if dialect.quotes == "none" else csv.QUOTE_MINIMAL,
            quotechar={"none": None, "single": "'"}.get(dialect.quotes, '"'),
            doublequote=dialect.quotes != "backslash",
            escapechar="\\" if dialect.quotes == "backslash" else None,
        )
        writer.writerows(map(as_text, cells) for cells in _table(layout, rows))


def write_json_lines(path: Path, layout: Layout, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(f"{_json(row)}\n" for row in rows)


def write_json_array(path: Path, layout: Layout, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write("[")
        file.writelines(f"{',' if index else ''}\n{_json(row)}" for index, row in enumerate(rows))
        file.write("\n]\n")


def write_parquet(path: Path, layout: Layout, rows: Iterable[Row]) -> None:
    """A column's type may show only in its last rows, so the whole table is made before it is written."""
    rows, tables = iter(rows), list[pa.Table]()
    while (batch := list(islice(rows, _BATCH_ROWS))) or not tables:
        tables.append(pa.table({name: [row.get(name) for row in batch] for name in layout.columns}, layout.schema))
    pq.write_table(pa.concat_tables(tables, promote_options="permissive"), path)


def write_workbook(path: Path, layout: Layout, rows: Iterable[Row]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", as_text(value) or "")
        made = WriteOnlyCell(
            sheet, text if len(text) <= _MOST_CELL_CHARACTERS else f"{text[: _MOST_CELL_CHARACTERS - 1]}…"
        )
        made.data_type, made.number_format = "s", "@"  # never a formula, an error or a number, even after an edit
        return made

    try:
        for number, cells in enumerate(_table(layout, rows), 1):
            if number > _MOST_SHEET_ROWS:
                raise InputError(f"A worksheet holds only {_MOST_SHEET_ROWS:,} rows. Give --out another ending.")
            sheet.append(list(map(cell, cells)))
    finally:
        workbook.save(path)  # only this closes and deletes the library's own temporary file


WRITERS: dict[str, Writer] = {
    ".csv": write_delimited,
    ".tsv": write_delimited,
    ".xlsx": write_workbook,
    ".jsonl": write_json_lines,
    ".json": write_json_array,
    ".parquet": write_parquet,
}


def _table(layout: Layout, rows: Iterable[Row]) -> Iterator[Sequence[Any]]:
    return chain(
        [layout.columns] if layout.has_header else [], ([row.get(name) for name in layout.columns] for row in rows)
    )


def _json(row: Row) -> str:
    return json.dumps(row, ensure_ascii=False, default=as_text)
