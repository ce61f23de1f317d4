"""One worksheet of an xlsx workbook, with each cell as text."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from saliency_ops.basics.errors import InputError, choices, first_line
from saliency_ops.basics.names import by_name
from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.headers import SAMPLE_ROWS, Row, TableReader, find_header, names_text
from saliency_ops.tasks.corpus.limits import check_expansion
from saliency_ops.tasks.corpus.records import as_text
from saliency_ops.tasks.settings import Texts

Merged = dict[int, dict[int, str]]  # by row and column: a cell that is merged over rows, such as a label, is in each


class WorkbookReader(TableReader):
    """Of several sheets, the first whose header names the text, unless one is asked for."""

    def __init__(self, file: CorpusFile, reading: Texts, text_names: Collection[str]) -> None:
        self._file, self._limits = file, reading
        with self._opened(is_streamed=True) as workbook, file.path.open("rb") as stream:
            has_merged_cells = _has_merged_cells(ZipFile(stream))
            titles = [sheet.title for sheet in workbook.worksheets if reading.sheet or sheet.sheet_state == "visible"]
            if reading.sheet:
                if (title := by_name(reading.sheet, titles)) is None:
                    raise InputError(f"{file.name} has no sheet {reading.sheet!r}. {choices(reading.sheet, titles)}")
                titles = [title]
            tops = {title: list(islice(_rows(workbook[title], {}), SAMPLE_ROWS)) for title in titles}
        filled = [title for title in titles if tops[title]]
        headers = {title: find_header(tops[title], text_names, not reading.no_header) for title in titles}
        title = max(filled or titles, key=lambda each: names_text(Row(0, headers[each].names), text_names))
        super().__init__(headers[title], tops[title], "row")
        self.form["sheet"] = title
        if others := ", ".join(repr(each) for each in filled if each != title):
            self.notices.append(f"Reading the sheet {title!r} of {file.name}, not {others}; --sheet chooses.")
        self._merged: Merged = {}
        if has_merged_cells:
            with self._opened(is_streamed=False) as workbook:  # openpyxl knows them only in a whole workbook
                for cells in (sheet := workbook[title]).merged_cells.ranges:
                    for row, column in cells.left:
                        self._merged.setdefault(row, {})[column - 1] = _text(sheet.cell(cells.min_row, column))

    def rows(self) -> Iterator[Row]:
        with self._opened(is_streamed=True) as workbook:
            yield from _rows(workbook[self.form["sheet"]], self._merged)

    @contextmanager
    def _opened(self, is_streamed: bool) -> Iterator[Any]:
        try:
            with self._file.path.open("rb") as stream:
                unpacked = sum(part.file_size for part in ZipFile(stream).infolist())
                check_expansion(self._file.name, self._file.path.stat().st_size, unpacked, self._limits)
                with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
                    workbook = load_workbook(stream, read_only=is_streamed, data_only=True, keep_links=False)
                yield workbook
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on the errors of zip files, XML and its own checks
            raise InputError(
                f"{self._file.name} cannot be read as xlsx: {first_line(error)}. If it has a password or is an older"
                " kind of workbook, save it again as a plain xlsx file."
            ) from error


def _has_merged_cells(archive: ZipFile) -> bool:
    parts = (archive.open(name) for name in archive.namelist() if "worksheets/" in name)
    return any(b"mergeCell" in chunk for part in parts for chunk in iter(lambda: part.read(1 << 20), b""))  # noqa: B023


def _rows(sheet: Any, merged: Merged) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state too few rows, and the rest would be lost
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = dict(enumerate(map(_text, cells)))
        if "".join(texts.values()).strip() or any(cell.data_type == "e" for cell in cells):
            texts |= merged.get(number, {})
            yield Row(number, [texts.get(column, "") for column in range(max(texts) + 1)])


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):  # an error is such as #NAME?, which Excel makes of a text that starts with = or -
        return "" if cell.data_type == "e" else unescape(value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if type(value) is int and not cell.number_format.strip("0"):  # 7, shown as 007
        return str(value).zfill(len(cell.number_format))
    return as_text(value) or ""
