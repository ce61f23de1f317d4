"""A table, in a CSV file or a worksheet: where its header is, if it has one, and the records below it."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import mode

from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.columns import HEADER_NAMES, LABEL_NAMES, SURVEY_IDS, is_prose, known
from saliency_ops.tasks.corpus.formats.base import Reader
from saliency_ops.tasks.corpus.records import Record

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS, _MOST_SHORT_TITLE_ROWS = 20, 3
_LEAST_SHARE = 0.8  # of the rows that must be equally wide to count as a table
_UNNAMED = re.compile(r"\s*|Unnamed: \d+")  # the second is what pandas calls such a column
_NUMBER = re.compile(r"\s*[+-]?\d+([.,]\d+)?\s*")


@dataclass(slots=True)
class Row:
    number: int
    cells: list[str]
    fault: str | None = None

    @property
    def filled_count(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Header:
    names: list[str]
    number: int = 0  # of its last row; 0 if there is no header, and the columns are numbered
    has_title: bool = False

    def below(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row.number > self.number and not row.fault]


class TableReader(Reader):
    """A subclass gives the `rows`, and calls `use_header` with what `find_header` makes of the first ones."""

    unit = "row"

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Those that are not blank, from the top."""

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        names = self.header.names
        for row in self.rows():
            place = f"{self.unit} {row.number}"
            if row.fault:
                yield Record(place, fault=row.fault)
            elif row.number <= self.header.number:
                continue
            elif order := self._repeated_header(row):
                names = order
            elif self._has_spilled(row):
                yield Record(place, fault="its text spills into columns that have no name")
            else:
                yield Record(place, dict(zip(names, row.cells, strict=False)), size=sum(map(len, row.cells)))

    def use_header(self, header: Header, sample: Sequence[Row]) -> None:
        self.header, self.has_names, names, below = header, header.number > 0, header.names, header.below(sample)
        self.columns, file = [name for name in names if name.strip()], self.file.name
        self._named = max((place for place, name in enumerate(names, 1) if not _UNNAMED.fullmatch(name)), default=1)
        self._may_spill = sum(any(row.cells[self._named : len(names)]) for row in below) <= len(below) / 2
        self._ends_in_prose = is_prose([cell for row in below for cell in row.cells[self._named - 1 : self._named]])
        if not self.has_names:
            self.form["header"] = "none"
            return
        if header.has_title:
            self.form["header"] = place = f"{self.unit} {header.number}"
            self.notices.append(f"The header of {file} ends on {place}; rows are read from below it.")
        if not (self.reading.text or self.reading.image or known((*HEADER_NAMES, *SURVEY_IDS, "label", "id"), names)):
            shown = ", ".join(self.columns)[:60]
            self.notices.append(f"Reading {shown!r} as the header of {file}; --no-header reads it as a row.")

    def find_header(self, rows: Sequence[Row]) -> Header:
        if not (rows := [row for row in rows if not row.fault]):
            return Header([])
        if not self.reading.no_header:
            if survey := _survey_header(rows):
                return survey
            first, *below = rows[(titles := self.title_count(rows)) :]
            if self.file.names_text(first.cells) or not _is_data(first, below):
                return Header(first.cells, first.number, titles > 0)
        return Header([str(number + 1) for number in range(mode(len(row.cells) for row in rows))])

    def title_count(self, rows: Sequence[Row]) -> int:
        """Count the rows above a header that names the text, or else the top rows that fill only their first cell."""
        for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
            if self.file.names_text(row.cells) and self._is_header(row, rows[:index], rows[index + 1 :]):
                return index
        margin = min((index for row in rows for index, cell in enumerate(row.cells) if cell.strip()), default=0)
        is_title = [not any(cell.strip() for cell in row.cells[margin + 1 :]) for row in rows]
        if sum(is_title) > len(rows) / 2:
            return 0
        return next((index for index, each in enumerate(is_title[:_MOST_TITLE_ROWS]) if not each), 0)

    def _is_header(self, row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
        """A row with a cell such as "Review" may be the header, but also a title, or somebody's text."""
        if row.filled_count == 1 and len(below) > 1 and below[0].filled_count > 1:
            is_table = sum(len(each.cells) == len(below[0].cells) for each in below) > _LEAST_SHARE * len(below)
            if is_table and not any(cell.startswith(" ") or _NUMBER.fullmatch(cell) for cell in below[0].cells):
                return False
        widest_title = max(row.filled_count - 1, 1 if len(above) <= _MOST_SHORT_TITLE_ROWS else 0)
        if all(each.filled_count <= widest_title for each in above):
            return True
        is_apart = row.number > above[-1].number + 1 and not any("\n" in cell for cell in above[-1].cells)
        is_certain = self.reading.text or self.reading.image or known((*LABEL_NAMES, "id"), row.cells)
        return bool(is_apart or is_certain) and not _is_data(row, [*above, *below])

    def _repeated_header(self, row: Row) -> list[str] | None:
        """The names, if this row is the header again, in any order, as in files that were joined with cat."""
        if not self.has_names or len(self.header.names) == 1 or row.cells[-1] not in self.header.names:
            return None
        names = [row.cells[0].lstrip("\ufeff"), *row.cells[1:]]
        return names if sorted(names) == sorted(self.header.names) else None

    def _has_spilled(self, row: Row) -> bool:
        """Whether the unnamed cells at its end follow a text or start as a clause does. Others are somebody's notes."""
        if not (self._may_spill and "".join(row.cells[self._named : len(self.header.names)]).strip()):
            return False
        return self._ends_in_prose or any(cell.startswith(" ") for cell in row.cells[self._named - 1 :])


def _survey_header(rows: Sequence[Row]) -> Header | None:
    """Below the names, Qualtrics has the questions and their ids, and SurveyMonkey each question's kind of answer."""
    first, second, third = (row.cells for row in [*rows, Row(0, []), Row(0, [])][:3])
    ids = [fold(below) for name, below in zip(first, second, strict=False) if fold(name) in SURVEY_IDS]
    has_import_ids = any(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in third)
    if not (has_import_ids or ids in (["response_id"], ["responseid"]) or (ids == [""] and "Response" in str(second))):
        return None
    names = [name or below for name, below in zip_longest(first, second, fillvalue="")]
    return Header(names, rows[2 if has_import_ids else 1].number, has_title=True)


def _is_data(first: Row, below: Sequence[Row]) -> bool:
    """Whether one of the row's cells is a number above numbers, or a value that its column repeats."""
    if [cell for cell in first.cells if cell] == [str(index) for index in range(first.filled_count)]:
        return False  # the names that pandas gives
    others = [row.cells for row in below if row.cells != first.cells]
    for index, cell in enumerate(first.cells):
        column = [cells[index] for cells in others if index < len(cells) and cells[index]]
        if cell in column or (_NUMBER.fullmatch(cell) and column and all(map(_NUMBER.fullmatch, column))):
            return True
    return False
