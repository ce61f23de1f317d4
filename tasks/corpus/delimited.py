"""CSV and TSV. Every value is read as typed: `007` stays `007`, and `NA` is a text."""

import csv
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from saliency_ops.names import fold
from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.records import Record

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


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    is_quoted: bool = True
    is_spaced: bool = False  # a space follows each delimiter

    def rows(self, lines: Iterable[str]) -> Iterator[_Row]:
        """The rows that are not blank. A stray quote costs its own line: those that it swallowed are read again."""
        source, again, taken, line = iter(lines), deque[str](), list[str](), 1

        def feed() -> Iterator[str]:
            while text := again.popleft() if again else next(source, ""):
                taken.append(text)
                yield text

        while True:
            try:
                for cells in csv.reader(
                    feed(),
                    delimiter=self.delimiter,
                    quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
                    skipinitialspace=self.is_spaced,
                    strict=True,
                ):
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


class DelimitedReader:
    """Finds the dialect, and the header below any title. `text_names` are the folded names that mark a header."""

    def __init__(self, file: CorpusFile, encoding: str, text_names: Collection[str], has_header: bool) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _FIELD_CHARACTERS))
        with file.text(encoding) as stream:
            lines = stream.readlines(_SAMPLE_CHARACTERS)
            is_whole = not stream.read(1)

        def sample(dialect: _Dialect) -> tuple[int, list[_Row]]:
            """How many title rows there are, and the rows after them."""
            rows = list(islice(dialect.rows(lines), _SAMPLE_ROWS))
            titles = _title_count(rows, text_names) if has_header else 0
            return titles, rows[titles:] or [_Row(1, [])]

        dialects = map(_Dialect, ["\t" if file.format == "tsv" else ",", *_DELIMITERS])
        dialect = max(dialects, key=lambda each: _fit(sample(each)[1], text_names))
        if dialect.delimiter == "\t":  # TSV is written with CSV's quoting or with none, which breaks CSV's rules
            faults = [row.fault for row in dialect.rows(lines) if row.fault]
            dialect = replace(dialect, is_quoted=not any(is_whole or "end of data" not in fault for fault in faults))
        if (later := sample(dialect)[1][0].cells[1:]) and all(cell.startswith(" ") for cell in later):
            dialect = replace(dialect, is_spaced=True)
        titles, (first, *_) = sample(dialect)
        self._file, self._dialect, self._rows_to_skip = file, dialect, titles + has_header
        self._names = first.cells if has_header else [str(number + 1) for number in range(len(first.cells))]
        self.columns: list[str] | None = [name for name in self._names if name.strip()]
        self.form = {
            "encoding": encoding,
            "delimiter": _DELIMITERS[dialect.delimiter] + " and space" * dialect.is_spaced,
        }
        if not dialect.is_quoted:
            self.form["quotes"] = "part of the text"
        if titles:
            self.form["header"] = f"line {first.line}"

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        width = len(self._names)
        with self._file.text(self.form["encoding"]) as stream:
            for row in islice(self._dialect.rows(stream), self._rows_to_skip, None):
                place = f"line {row.line}"
                if row.fault:
                    yield Record(place, fault=f"its quotes do not pair up ({row.fault})")
                elif width == 1:  # with one column, a delimiter can only be part of the text
                    yield Record(place, {self._names[0]: self._dialect.delimiter.join(row.cells)})
                elif any(cell.strip() for cell in row.cells[width:]):
                    yield Record(place, fault=f"more fields than the header ({len(row.cells)} for {width})")
                else:
                    yield Record(place, dict(zip(self._names, row.cells, strict=False)))


def _names_text(row: _Row, text_names: Collection[str]) -> bool:
    return any(fold(cell) in text_names for cell in row.cells)


def _title_count(rows: list[_Row], text_names: Collection[str]) -> int:
    """A title fills only its first cell, in a file whose rows fill more."""
    is_title = [not any(cell.strip() for cell in row.cells[1:]) for row in rows]
    if sum(is_title) * 2 > len(rows):
        return 0
    top = enumerate(rows[:_MOST_TITLE_ROWS])
    return next((index for index, row in top if _names_text(row, text_names) or not is_title[index]), 0)


def _fit(rows: list[_Row], text_names: Collection[str]) -> tuple[bool, float]:
    """How well a delimiter reads the rows, the first of which is the header."""
    width = len(rows[0].cells)
    return _names_text(rows[0], text_names), (width > 1) * sum(len(row.cells) == width for row in rows) / len(rows)
