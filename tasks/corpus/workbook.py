"""One worksheet of an xlsx workbook, with each cell as text."""

import re
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from saliency_ops.errors import InputError, choices, first_line
from saliency_ops.names import by_name
from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.headers import SAMPLE_ROWS, Row, find_header, names_text
from saliency_ops.tasks.corpus.limits import check_expansion
from saliency_ops.tasks.corpus.records import Reader, Record, as_text
from saliency_ops.tasks.settings import Texts

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')


class _StringsOnDisk:
    """A workbook keeps all its texts in one table, which openpyxl would hold in memory."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)  # a temporary file
        self._database.execute("create table strings (text)")

    def fill(self, source: Any) -> None:
        events = iterparse(source, ("start", "end"))
        _, root = next(events)
        for event, node in events:
            if event == "end" and node.tag == f"{{{SHEET_MAIN_NS}}}si":
                text: Any = Text.from_tree(node)
                self._database.execute("insert into strings values (?)", [text.content])
                root.clear()

    def __getitem__(self, index: int) -> str:
        return str(self._database.execute("select text from strings where rowid = ?", [index + 1]).fetchone()[0])

    def close(self) -> None:
        self._database.close()


class _Loader(ExcelReader):
    def read_strings(self) -> None:
        strings: Any = self.shared_strings
        package: Any = self.package
        if (part := package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as source:
                strings.fill(source)


class WorkbookReader(Reader):
    """Of several sheets, the first whose header names the text, unless one is asked for."""

    def __init__(self, file: CorpusFile, reading: Texts, text_names: Collection[str]) -> None:
        super().__init__()
        self._file, self._limits = file, reading
        with self._opened() as workbook:
            titles = [sheet.title for sheet in workbook.worksheets if reading.sheet or sheet.sheet_state == "visible"]
            if reading.sheet:
                if (title := by_name(reading.sheet, titles)) is None:
                    raise InputError(f"{file.name} has no sheet {reading.sheet!r}. {choices(reading.sheet, titles)}")
                titles = [title]
            tops = {title: list(islice(_rows(workbook[title]), SAMPLE_ROWS)) for title in titles}
        filled = [title for title in titles if tops[title]]
        headers = {title: find_header(tops[title], text_names, not reading.no_header) for title in titles}
        self._title = max(filled or titles, key=lambda each: names_text(Row(0, headers[each].names), text_names))
        self._header = header = headers[self._title]
        self.columns, self.has_names = [name for name in header.names if name.strip()], header.number is not None
        self.form["sheet"] = self._title
        if header.has_title or not self.has_names:
            self.form["header"] = f"row {header.number}" if self.has_names else "none"
        if others := ", ".join(repr(title) for title in filled if title != self._title):
            self.notices.append(f"Reading the sheet {self._title!r} of {file.name}, not {others}; --sheet chooses.")

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        with self._opened() as workbook:
            names, sheet = self._header.names, workbook[self._title]
            for row in _with_merged_cells(sheet):
                if order := self._header.repeated_by(row):
                    names = order
                elif row.number > (self._header.number or 0):
                    values = dict(zip(names, row.cells, strict=False))
                    yield Record(f"row {row.number}", values, size=sum(map(len, row.cells)))

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with self._file.path.open("rb") as stream, closing(_StringsOnDisk()) as strings:
                loader: Any = _Loader(stream, read_only=True, data_only=True, keep_links=False)
                unpacked = sum(part.file_size for part in loader.archive.infolist())
                check_expansion(self._file.name, self._file.path.stat().st_size, unpacked, self._limits)
                loader.shared_strings = strings
                with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
                    loader.read()
                yield loader.wb
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on the errors of zip files, XML and its own checks
            raise InputError(
                f"{self._file.name} cannot be read as xlsx: {first_line(error)}. If it has a password or is an older"
                " kind of workbook, save it again as a plain xlsx file."
            ) from error


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state too few rows, and the rest would be lost
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = Row(number, [_text(cell) for cell in cells])
        if row.filled_count or any(cell.data_type == "e" for cell in cells):
            yield row


def _with_merged_cells(sheet: Any) -> Iterator[Row]:
    """A cell that is merged over several rows, as a label may be, counts in each."""
    tops, tail = defaultdict[int, dict[int, int]](dict), b""
    with sheet._get_source() as source:  # they are listed after the rows, and openpyxl's streaming passes over them
        while chunk := source.read(1 << 20):
            for column, first, last in _MERGED.findall(tail + chunk):
                tops[int(first)][column_index_from_string(column.decode()) - 1] = int(last)
            tail = chunk[-100:]
    reaching = dict[int, tuple[str, int]]()  # by column: the text, and the last row that it covers
    for row in _rows(sheet):
        row.cells += [""] * (max(reaching, default=0) + 1 - len(row.cells))
        for column, (text, last) in reaching.items():
            if row.number <= last:
                row.cells[column] = text
        reaching |= {
            column: ("".join(row.cells[column : column + 1]), last) for column, last in tops.pop(row.number, {}).items()
        }
        yield row


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        if cell.data_type == "e":  # such as #NAME?, which is what Excel makes of a text that starts with = or -
            return ""
        return unescape(value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if type(value) is int and not cell.number_format.strip("0"):  # 7, shown as 007
        return str(value).zfill(len(cell.number_format))
    return as_text(value) or ""
