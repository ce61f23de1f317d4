"""Where a table's header is, in the first rows of a CSV file or a worksheet: below a title, or nowhere."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import mode

from saliency_ops.names import fold

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS, _MOST_TITLE_ROWS_OVER_ONE_COLUMN = 20, 3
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
    number: int | None  # of its row; None if there is no header, and the columns are numbered
    has_title: bool = False

    def is_above_data(self, row: Row) -> bool:
        """Also a later copy of the header, as in files that were joined with cat."""
        if self.number is None:
            return False
        if row.number <= self.number:
            return True
        return (
            len(self.names) > 1 and row.cells[1:] == self.names[1:] and row.cells[0].lstrip("\ufeff") == self.names[0]
        )


def find_header(rows: Sequence[Row], text_names: Collection[str], has_header: bool) -> Header:
    """`text_names` are the folded names that mark a row as the header."""
    if not (rows := [row for row in rows if not row.fault]):
        return Header([], None)
    titles = title_count(rows, text_names)
    first, *below = rows[titles:]
    if has_header and (names_text(first, text_names) or not _is_like(first, below)):
        return Header(first.cells, first.number, titles > 0)
    return Header([str(number + 1) for number in range(mode(len(row.cells) for row in rows))], None)


def names_text(row: Row, text_names: Collection[str]) -> bool:
    return any(len(cell) < 200 and fold(cell) in text_names for cell in row.cells)


def title_count(rows: Sequence[Row], text_names: Collection[str]) -> int:
    """Rows that fill fewer cells than a header which names the text; or else only their first, where most fill more."""
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        most = max(row.filled_count - 1, index <= _MOST_TITLE_ROWS_OVER_ONE_COLUMN)
        if names_text(row, text_names) and all(each.filled_count <= most for each in rows[:index]):
            is_itself_title = any(names_text(each, text_names) and each.filled_count > 1 for each in rows[index:][1:3])
            if row.filled_count > 1 or not is_itself_title:
                return index
    margin = min((index for row in rows for index, cell in enumerate(row.cells) if cell.strip()), default=0)
    is_title = [not any(cell.strip() for cell in row.cells[margin + 1 :]) for row in rows]
    if sum(is_title) * 2 > len(rows):
        return 0
    return next((index for index, each in enumerate(is_title[:_MOST_TITLE_ROWS]) if not each), 0)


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
