"""A table, in a CSV file or a worksheet: where its header is, if it has one, and the records below it."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import mode

from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.columns import LABEL_NAMES, SURVEY_IDS, is_prose
from saliency_ops.tasks.corpus.records import Reader, Record

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS, _MOST_TITLE_ROWS_OVER_ONE_COLUMN = 20, 3
_MOST = 0.8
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
    number: int | None  # of its last row; None if there is no header, and the columns are numbered
    has_title: bool = False

    def below(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row.number > (self.number or 0) and not row.fault]


class TableReader(Reader):
    def __init__(self, header: Header, sample: Sequence[Row], unit: str) -> None:
        super().__init__()
        self._header, self._unit, names = header, unit, header.names
        self.columns, self.has_names = [name for name in names if name.strip()], header.number is not None
        if header.has_title or not self.has_names:
            self.form["header"] = f"{unit} {header.number}" if self.has_names else "none"
        self._named = max((place for place, name in enumerate(names, 1) if not _UNNAMED.fullmatch(name)), default=1)
        below = header.below(sample)
        self._may_spill = 2 * sum(any(row.cells[self._named : len(names)]) for row in below) <= len(below)
        self._ends_in_prose = is_prose([cell for row in below for cell in row.cells[self._named - 1 : self._named]])

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Those that are not blank, from the top."""

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        names = self._header.names
        for row in self.rows():
            place = f"{self._unit} {row.number}"
            if row.fault:
                yield Record(place, fault=row.fault)
            elif row.number <= (self._header.number or 0):
                continue
            elif order := self._repeated_header(row):
                names = order
            elif self._has_spilled(row):
                yield Record(place, fault="its text spills into columns that have no name")
            else:
                yield Record(place, dict(zip(names, row.cells, strict=False)), size=sum(map(len, row.cells)))

    def _repeated_header(self, row: Row) -> list[str] | None:
        """The names, if this row is the header again, in any order, as in files that were joined with cat."""
        if not self.has_names or len(self._header.names) == 1 or row.cells[-1] not in self._header.names:
            return None
        names = [row.cells[0].lstrip("\ufeff"), *row.cells[1:]]
        return names if sorted(names) == sorted(self._header.names) else None

    def _has_spilled(self, row: Row) -> bool:
        """Whether the unnamed cells at its end follow a text or start as a clause does. Others are somebody's notes."""
        if not (self._may_spill and "".join(row.cells[self._named : len(self._header.names)]).strip()):
            return False
        return self._ends_in_prose or any(cell.startswith(" ") for cell in row.cells[self._named - 1 :])


def find_header(rows: Sequence[Row], text_names: Collection[str], has_header: bool) -> Header:
    """`text_names` are the folded names that mark a row as the header."""
    if not (rows := [row for row in rows if not row.fault]):
        return Header([], None)
    if has_header and (survey := _survey_header(rows)):
        return survey
    titles = title_count(rows, text_names)
    first, *below = rows[titles:]
    if has_header and (names_text(first, text_names) or not _is_like(first, below)):
        return Header(first.cells, first.number, titles > 0)
    return Header([str(number + 1) for number in range(mode(len(row.cells) for row in rows))], None)


def _survey_header(rows: Sequence[Row]) -> Header | None:
    """Below the names, Qualtrics has the questions and their ids, and SurveyMonkey each question's kind of answer."""
    first, second, third = (row.cells for row in [*rows, Row(0, []), Row(0, [])][:3])
    ids = [fold(below) for name, below in zip(first, second, strict=False) if fold(name) in SURVEY_IDS]
    has_import_ids = any(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in third)
    if not (has_import_ids or ids in (["response_id"], ["responseid"]) or (ids == [""] and "Response" in str(second))):
        return None
    names = [name or below for name, below in zip_longest(first, second, fillvalue="")]
    return Header(names, rows[2 if has_import_ids else 1].number, has_title=True)


def names_text(row: Row, text_names: Collection[str]) -> bool:
    return any(len(cell) < 200 and fold(cell) in text_names for cell in row.cells)


def title_count(rows: Sequence[Row], text_names: Collection[str]) -> int:
    """The rows above a header that names the text, or else those that fill only their first cell, unlike most."""
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if names_text(row, text_names) and _is_header(row, rows[:index], rows[index + 1 :], text_names):
            return index
    margin = min((index for row in rows for index, cell in enumerate(row.cells) if cell.strip()), default=0)
    is_title = [not any(cell.strip() for cell in row.cells[margin + 1 :]) for row in rows]
    if sum(is_title) * 2 > len(rows):
        return 0
    return next((index for index, each in enumerate(is_title[:_MOST_TITLE_ROWS]) if not each), 0)


def _is_header(row: Row, above: Sequence[Row], below: Sequence[Row], text_names: Collection[str]) -> bool:
    """A cell such as "Review" may also be a title, or somebody's text."""
    if row.filled_count == 1 and len(below) > 1 and (width := len(below[0].cells)) > 1:
        is_table = sum(len(each.cells) == width for each in below) > _MOST * len(below) and below[0].filled_count > 1
        if is_table and not any(cell.startswith(" ") or _NUMBER.fullmatch(cell) for cell in below[0].cells):
            return False
    most = max(row.filled_count - 1, len(above) <= _MOST_TITLE_ROWS_OVER_ONE_COLUMN)
    if all(each.filled_count <= most for each in above):
        return True
    is_apart = row.number > above[-1].number + 1 and not any("\n" in cell for cell in above[-1].cells)
    is_certain = len(text_names) == 1 or any(fold(cell) in (*LABEL_NAMES, "id") for cell in row.cells)
    return (is_apart or is_certain) and not _is_like(row, [*above, *below])


def _is_like(first: Row, below: Sequence[Row]) -> bool:
    """Whether a row is data: one of its cells is a number above numbers, or a value that its column repeats."""
    if [cell for cell in first.cells if cell] == [str(index) for index in range(first.filled_count)]:
        return False  # the names that pandas gives
    for index, cell in enumerate(first.cells):
        column = [
            row.cells[index] for row in below if row.cells != first.cells and "".join(row.cells[index : index + 1])
        ]
        if cell in column or (_NUMBER.fullmatch(cell) and column and all(map(_NUMBER.fullmatch, column))):
            return True
    return False
