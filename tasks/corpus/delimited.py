"""CSV and TSV. Every value is read as typed: `007` stays `007`, and `NA` is a text.

Python's csv module does the parsing, since pyarrow's and DuckDB's cannot say on which line a row with line breaks
starts, nor go on after a stray quote.
"""

import csv
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from saliency_ops.tasks.corpus.headers import SAMPLE_ROWS, Row, find_header, names_text, title_count
from saliency_ops.tasks.corpus.limits import long_line
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.corpus.streams import TextFile
from saliency_ops.tasks.settings import Limits

DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SAMPLE_CHARACTERS = 1 << 20
_MOST_LINES_IN_ROW = 1 << 19  # with the limit on a row's size, this bounds what an open quote holds in memory


class _TooLongError(Exception):
    pass


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    limits: Limits
    is_quoted: bool = True
    is_spaced: bool = False  # a space follows each delimiter
    escape: str | None = None

    def rows(self, lines: Iterable[str | None]) -> Iterator[Row]:
        """The rows that are not blank. A stray quote costs its own line: those that it swallowed are read again."""
        source, again, taken, line = iter(lines), deque[str | None](), list[str | None](), 1

        def feed() -> Iterator[str]:
            size = 0
            while (text := again.popleft() if again else next(source, "")) != "":
                size = (size if taken else -2) + len(text or "")
                taken.append(text)
                if text is None or size > self.limits.max_line_size or len(taken) > _MOST_LINES_IN_ROW:
                    raise _TooLongError
                yield text

        while True:
            try:
                for cells in csv.reader(
                    feed(),
                    delimiter=self.delimiter,
                    quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
                    skipinitialspace=self.is_spaced,
                    escapechar=self.escape,
                    strict=True,
                ):
                    if cells == [""] or any(cell.strip() for cell in cells):
                        yield Row(line, cells)
                    line += len(taken)
                    taken.clear()
                return
            except (csv.Error, _TooLongError) as error:
                if isinstance(error, csv.Error):
                    yield Row(line, [], f"its quotes do not pair up ({error})")
                else:
                    yield Row(line, [], "its quotes do not pair up, or " * (len(taken) > 1) + long_line(self.limits))
                again.extendleft(reversed(taken[1:]))
                taken.clear()
                line += 1


class DelimitedReader(Reader):
    def __init__(self, source: TextFile, text_names: Collection[str], has_header: bool) -> None:
        super().__init__()
        csv.field_size_limit(max(csv.field_size_limit(), source.limits.max_line_size + 2))
        self._source, (self._dialect, rows) = source, _find_dialect(source, text_names)
        self._header = header = find_header(rows, text_names, has_header)
        self.columns, self.has_names = [name for name in header.names if name.strip()], header.number is not None
        self.form["delimiter"] = DELIMITERS[self._dialect.delimiter] + " and space" * self._dialect.is_spaced
        if not self._dialect.is_quoted or self._dialect.escape:
            self.form["quotes"] = "escaped by a backslash" if self._dialect.escape else "part of the text"
        if header.has_title or not self.has_names:
            self.form["header"] = f"line {header.number}" if self.has_names else "none"

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        names, width = self._header.names, len(self._header.names)
        for row in self._dialect.rows(self._source.lines()):
            place, size = f"line {row.number}", sum(map(len, row.cells))
            if row.fault:
                yield Record(place, fault=row.fault)
            elif self._header.is_above_data(row):
                continue
            elif width == 1:  # with one column, a delimiter can only be part of the text
                yield Record(place, {names[0]: self._dialect.delimiter.join(row.cells)}, size=size)
            elif any(cell.strip() for cell in row.cells[width:]):
                yield Record(place, fault=f"more fields than the header ({len(row.cells)} for {width})")
            else:
                yield Record(place, dict(zip(names, row.cells, strict=False)), size=size)


def _find_dialect(source: TextFile, text_names: Collection[str]) -> tuple[_Dialect, list[Row]]:
    """The dialect, and the first rows."""
    lines, size, is_whole = list[str | None](), 0, True
    for line in source.lines():
        if size > _SAMPLE_CHARACTERS:
            is_whole = False
            break
        lines.append(line)
        size += len(line or " ")

    def table(dialect: _Dialect) -> list[Row]:
        rows = list(islice(dialect.rows(lines), SAMPLE_ROWS))
        return rows[title_count(rows, text_names) :] or [Row(1, [])]

    def fault_count(dialect: _Dialect) -> int:
        faults = [row.fault for row in dialect.rows(lines) if row.fault]
        return sum("quotes" in fault and (is_whole or "end of data" not in fault) for fault in faults)

    delimiters = ["\t" if source.file.format == "tsv" else ",", *DELIMITERS]
    dialect = max(
        (_Dialect(each, source.limits) for each in delimiters), key=lambda each: _fit(table(each), text_names)
    )
    if (later := table(dialect)[0].cells[1:]) and all(cell.startswith(" ") for cell in later):
        dialect = replace(dialect, is_spaced=True)
    if fault_count(dialect):
        if not fault_count(escaped := replace(dialect, escape="\\")):  # as Spark and MySQL write it
            dialect = escaped
        elif dialect.delimiter == "\t":  # TSV is often written with no quoting, which breaks CSV's rules
            dialect = replace(dialect, is_quoted=False)
    return dialect, list(islice(dialect.rows(lines), SAMPLE_ROWS))


def _fit(rows: list[Row], text_names: Collection[str]) -> tuple[bool, float]:
    """How well a delimiter reads the rows, the first of which is the header."""
    width = len(rows[0].cells)
    return names_text(rows[0], text_names), (width > 1) * sum(len(row.cells) == width for row in rows) / len(rows)
