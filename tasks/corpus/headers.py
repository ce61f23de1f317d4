"""Where a table's header is, in the first rows of a CSV file or a worksheet: below a title, or nowhere."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import mode

from saliency_ops.names import fold
from saliency_ops.tasks.corpus.columns import LABEL_NAMES

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS, _MOST_TITLE_ROWS_OVER_ONE_COLUMN = 20, 3
_MOST = 0.8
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

    def below(self, rows: Sequence[Row]) -> list[Row]:
        return [row for row in rows if row.number > (self.number or 0) and not row.fault]

    def repeated_by(self, row: Row) -> list[str] | None:
        """The names, if this row is the header again, in any order, as in files that were joined with cat."""
        if self.number is None or len(self.names) == 1 or row.cells[-1] not in self.names:
            return None
        names = [row.cells[0].lstrip("\ufeff"), *row.cells[1:]]
        return names if sorted(names) == sorted(self.names) else None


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
