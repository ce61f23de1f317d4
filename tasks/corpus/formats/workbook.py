"""One worksheet of an xlsx workbook, with each cell as text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import partial
from itertools import islice
from typing import Any
from zipfile import ZipFile

from saliency_ops.basics.errors import InputError, choices, first_line
from saliency_ops.basics.names import by_name
from saliency_ops.tasks.corpus.formats.base import CHUNK, check_expansion
from saliency_ops.tasks.corpus.formats.tables import SAMPLE_ROWS, Row, TableReader
from saliency_ops.tasks.corpus.records import as_text

Merged = dict[int, dict[int, str]]  # by row and column: a cell that is merged over rows, such as a label, is in each


class WorkbookReader(TableReader):
    """Of several sheets, the first whose header names the text, unless one is asked for."""

    def examine(self) -> None:
        name, asked = self.file.name, self.reading.sheet
        with self._opened(is_streamed=True) as workbook, self.file.open_bytes() as stream:
            titles = [sheet.title for sheet in workbook.worksheets if asked or sheet.sheet_state == "visible"]
            if asked and not (found := by_name(asked, titles)):
                raise InputError(f"{name} has no sheet {asked!r}. {choices(asked, titles)}")
            titles = [found] if asked else titles
            tops = {title: list(islice(_rows(workbook[title], {}), SAMPLE_ROWS)) for title in titles}
            archive = ZipFile(stream)
            parts = (archive.open(part) for part in archive.namelist() if "worksheets/" in part)
            is_merged = any(b"mergeCell" in chunk for part in parts for chunk in iter(partial(part.read, CHUNK), b""))
        filled = [title for title in titles if tops[title]]
        title = max(filled or titles, key=lambda each: self.file.names_text(self.find_header(tops[each]).names))
        self.use_header(self.find_header(tops[title]), tops[title])
        self.form["sheet"] = title
        if others := ", ".join(repr(each) for each in filled if each != title):
            self.notices.append(f"Reading the sheet {title!r} of {name}, not {others}; --sheet chooses.")
        self._merged: Merged = {}
        if is_merged:
            with self._opened(is_streamed=False) as workbook:  # openpyxl knows them only in a whole workbook
                for cells in (sheet := workbook[title]).merged_cells.ranges:
                    for row, column in cells.left:
                        self._merged.setdefault(row, {})[column - 1] = _text(sheet.cell(cells.min_row, column))

    def rows(self) -> Iterator[Row]:
        with self._opened(is_streamed=True) as workbook:
            yield from _rows(workbook[self.form["sheet"]], self._merged)

    @contextmanager
    def _opened(self, is_streamed: bool) -> Iterator[Any]:
        from openpyxl import load_workbook

        try:
            with self.file.path.open("rb") as stream:
                unpacked = sum(part.file_size for part in ZipFile(stream).infolist())
                check_expansion(self.file.name, self.file.path.stat().st_size, unpacked, self.reading)
                with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
                    workbook = load_workbook(stream, read_only=is_streamed, data_only=True, keep_links=False)
                yield workbook
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on the errors of zip files, XML and its own checks
            raise InputError(
                f"{self.file.name} cannot be read as xlsx: {first_line(error)}. If it has a password or is an older"
                " kind of workbook, save it again as a plain xlsx file."
            ) from error


def _rows(sheet: Any, merged: Merged) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state too few rows, and the rest would be lost
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = dict(enumerate(map(_text, cells)))
        if "".join(texts.values()).strip() or any(cell.data_type == "e" for cell in cells):
            texts |= merged.get(number, {})
            yield Row(number, [texts.get(column, "") for column in range(max(texts) + 1)])


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):  # an error is such as #NAME?, which Excel makes of a text that starts with = or -
        return "" if cell.data_type == "e" else unescape(value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if type(value) is int and not cell.number_format.strip("0"):  # 7, shown as 007
        return str(value).zfill(len(cell.number_format))
    return as_text(value) or ""
