"""CSV and TSV. Every value is read as typed: `007` stays `007`, and `NA` is a text."""

import csv
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.records import Record, fold

_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20
# Also bounds how much of the file a quote that is never closed can hold in memory.
_FIELD_CHARACTERS = 1 << 26


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]
    fault: str | None = None


class DelimitedReader:
    """Finds the delimiter, and the header below any title. `text_names` are the folded names that mark a header."""

    def __init__(self, file: CorpusFile, encoding: str, text_names: Collection[str], has_header: bool) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _FIELD_CHARACTERS))
        self._file = file
        with file.text(encoding) as stream:
            lines = stream.readlines(_SAMPLE_CHARACTERS)
            is_whole = not stream.read(1)
        usual = "\t" if file.format == "tsv" else ","
        samples = {each: list(islice(_rows(lines, each, True), _SAMPLE_ROWS)) for each in [usual, *_DELIMITERS]}
        headers = {each: _header_index(rows, text_names) if has_header else 0 for each, rows in samples.items()}
        self._delimiter = max(samples, key=lambda each: _fit(samples[each][headers[each] :], text_names))
        # TSV is written both with CSV's quoting and with none. A file that breaks the quoting rules has none.
        faults = [row for row in _rows(lines, "\t", True) if row.fault] if self._delimiter == "\t" else []
        self._is_quoted = not any(is_whole or "end of data" not in str(row.fault) for row in faults)
        sample = list(islice(_rows(lines, self._delimiter, self._is_quoted), _SAMPLE_ROWS))
        index = _header_index(sample, text_names) if has_header else 0
        first = sample[index].cells if sample else []
        self._names = first if has_header else [str(number + 1) for number in range(len(first))]
        self._rows_to_skip = index + has_header
        self.columns: list[str] | None = [name for name in self._names if name.strip()]
        self.form = {"encoding": encoding, "delimiter": _DELIMITERS[self._delimiter]}
        if not self._is_quoted:
            self.form["quotes"] = "part of the text"
        if index:
            self.form["header"] = f"line {sample[index].line}"

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        width = len(self._names)
        with self._file.text(self.form["encoding"]) as stream:
            for row in islice(_rows(stream, self._delimiter, self._is_quoted), self._rows_to_skip, None):
                place = f"line {row.line}"
                if row.fault:
                    yield Record(place, fault=f"its quotes do not pair up ({row.fault})")
                elif any(cell.strip() for cell in row.cells[width:]):
                    yield Record(place, fault=f"{len(row.cells)} fields where the header has {width}")
                else:
                    yield Record(place, dict(zip(self._names, row.cells, strict=False)))


def _rows(lines: Iterable[str], delimiter: str, is_quoted: bool) -> Iterator[_Row]:
    """The rows that are not blank. A stray quote costs its own line: the lines that it swallowed are read again."""
    source, again, taken, line = iter(lines), deque[str](), list[str](), 1

    def feed() -> Iterator[str]:
        while text := again.popleft() if again else next(source, ""):
            taken.append(text)
            yield text

    while True:
        quoting = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, quoting=quoting, strict=True):  # type: ignore[arg-type]
                if cells == [""] or any(cell.strip() for cell in cells):
                    yield _Row(line, cells)
                line += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            yield _Row(line, [], str(error))
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            line += 1


def _names_text(row: _Row, text_names: Collection[str]) -> bool:
    return any(fold(cell) in text_names for cell in row.cells)


def _header_index(rows: list[_Row], text_names: Collection[str]) -> int:
    """The first row that is no title. A title fills only its first cell, in a file whose rows fill more."""
    is_title = [not any(cell.strip() for cell in row.cells[1:]) for row in rows]
    if sum(is_title) * 2 > len(rows):
        return 0
    top = enumerate(rows[:_MOST_TITLE_ROWS])
    return next((index for index, row in top if _names_text(row, text_names) or not is_title[index]), 0)


def _fit(rows: list[_Row], text_names: Collection[str]) -> tuple[bool, float]:
    """How well a delimiter reads the rows, the first of which is the header."""
    if not rows:
        return False, 0
    width = len(rows[0].cells)
    return _names_text(rows[0], text_names), (width > 1) * sum(len(row.cells) == width for row in rows) / len(rows)
