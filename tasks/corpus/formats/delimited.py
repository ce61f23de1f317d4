"""CSV and TSV. Every value is read as typed: `007` stays `007`, and `NA` is a text.

Python's csv module does the parsing, since pyarrow's and DuckDB's cannot say on which line a row with line breaks
starts, nor go on after a stray quote.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import mode

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.formats.base import LONG_LINE
from saliency_ops.tasks.corpus.formats.tables import SAMPLE_ROWS, Row, TableReader
from saliency_ops.tasks.settings import Limits

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}
_QUOTES = {"none": "as part of the text", "backslash": "as escaped by a backslash", "single": "as 'single' ones"}
_HOPELESS = "its quotes do not pair up from here on"  # the fault of a last row, after which the rest is not read
_SAMPLE_CHARACTERS = 1 << 20
_MOST_LINES_IN_ROW = 1 << 19  # with the limit on a row's size, this bounds what an open quote holds in memory
_MOST_READINGS = 20  # of each line, on average
_MOST_FIELDS = 100_000
_LEAST_QUOTED_ROWS = 3  # fewer may all be speech by chance


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: str
    is_spaced: bool = False  # a space follows each delimiter

    def rows(self, lines: Iterable[str | None], limits: Limits) -> Iterator[Row]:
        """The rows that are not blank. A stray quote costs its own line: those that it swallowed are read again."""
        source, again, taken = iter(lines), deque[str | None](), list[str | None]()
        line, repeats, most = 1, 0, limits.max_line_size + len("\r\n")
        csv.field_size_limit(max(csv.field_size_limit(), most))

        def feed() -> Iterator[str]:
            size = 0
            while (text := again.popleft() if again else next(source, "")) != "":
                size = (size if taken else 0) + len(text or "")
                taken.append(text)
                if text is None or size > most or len(taken) > _MOST_LINES_IN_ROW:
                    raise OverflowError(
                        ("its quotes do not pair up, or " if taken[1:] else "") + LONG_LINE.format(limits)
                    )
                yield text

        while repeats <= _MOST_READINGS * (line + len(again)):
            try:
                for cells in self._parse(feed()):
                    if len(cells) > _MOST_FIELDS:
                        yield Row(line, [], f"it has more than {_MOST_FIELDS:,} fields")
                    elif cells == [""] or any(cell.strip() for cell in cells):
                        yield Row(line, cells)
                    line += len(taken)
                    taken.clear()
                return
            except csv.Error as error:
                yield Row(line, [], f"its quotes do not pair up ({error})")
            except OverflowError as error:
                yield Row(line, [], str(error))
            again.extendleft(reversed(taken[1:]))
            line, repeats = line + 1, repeats + len(taken) - 1
            taken.clear()
        yield Row(line, [], _HOPELESS)

    def _parse(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=DELIMITERS[self.delimiter],
            quoting=csv.QUOTE_NONE if self.quotes == "none" else csv.QUOTE_MINIMAL,
            quotechar="'" if self.quotes == "single" else '"',
            escapechar="\\" if self.quotes == "backslash" else None,
            skipinitialspace=self.is_spaced,
            strict=True,
        )


class DelimitedReader(TableReader):
    is_text, unit = True, "line"

    def examine(self) -> None:
        sample = _Sample(self)
        self._dialect = dialect = sample.best_dialect()
        self.form["delimiter"] = f"{dialect.delimiter} and space" if dialect.is_spaced else dialect.delimiter
        self.form["quotes"] = dialect.quotes
        header = self.find_header(rows := sample.rows(dialect))
        below, name = header.below(rows), self.file.name
        if below[1:] and all(len(row.cells) == len(header.names) + 1 and row.cells[0].isdecimal() for row in below):
            header = replace(header, names=["", *header.names])  # R numbers the rows in a column that has no name
        if header.number and re.search(r"\0|^<(!doctype )?html", "".join(header.names), re.IGNORECASE):
            raise InputError(f"{name} is not a table. It looks like a web page, an archive, or text in UTF-32.")
        self.use_header(header, rows)
        if self.reading.quotes == "auto" and (how := _QUOTES.get(dialect.quotes)):
            self.notices.append(f"Reading the quotes in {name} {how}; --quotes chooses otherwise.")
        if short := [row for row in below if len(row.cells) < len(header.names)]:
            self.notices.append(
                f"Some rows of {name}, such as line {short[0].number}, have fewer fields than the others. Their"
                " last columns are read as empty, which is wrong if a line break outside quotes has split a row."
            )

    def rows(self) -> Iterator[Row]:
        name, width = self.file.name, len(self.header.names)
        for row in self._dialect.rows(self.file.lines(), self.reading):
            if row.fault == _HOPELESS:
                raise InputError(f"In {name}, line {row.number}, {row.fault}. Try --quotes none or backslash.")
            if width == 1:  # with one column, a delimiter can only be part of the text
                row.cells = [DELIMITERS[self._dialect.delimiter].join(row.cells)]
            elif row.number > self.header.number and any(cell.strip() for cell in row.cells[width:]):
                row.fault = f"more fields than the header ({len(row.cells)} for {width})"
            yield row


class _Sample:
    """A file's first lines, on which dialects are tried."""

    def __init__(self, reader: TableReader) -> None:
        self._reader, self._reading, self._lines, self._size = reader, reader.reading, list[str | None](), 0
        for line in reader.file.lines():
            self._lines.append(line if line and len(line) <= _SAMPLE_CHARACTERS else None)
            self._size += len(self._lines[-1] or " ")
            if self._size > _SAMPLE_CHARACTERS:
                break

    def best_dialect(self) -> Dialect:
        usual = "tab" if self._reader.file.format == "tsv" else "comma"
        asked, text = self._reading.delimiter, "".join(filter(None, self._lines))
        delimiters = dict.fromkeys([usual, *DELIMITERS]) if asked == "auto" else [asked]
        dialect = max(map(self._with_quotes, delimiters), key=self._fit)
        if (later := self._table(dialect)[0].cells[1:]) and all(cell.startswith(" ") for cell in later):
            dialect = replace(dialect, is_spaced=True)
        if self._reading.quotes != "auto" or dialect.quotes != "doubled" or '"' not in text:
            return dialect
        # Spark and MySQL escape by a backslash, and TSV is often written with no quoting.
        is_possible = {"backslash": '\\"' in text, "none": dialect.delimiter == "tab"}
        others = [replace(dialect, quotes=quotes) for quotes in is_possible if is_possible[quotes]]
        return min(dialect, *others, key=self._oddities) if others else dialect

    def rows(self, dialect: Dialect) -> list[Row]:
        return list(islice(dialect.rows(self._lines, self._reading), SAMPLE_ROWS))

    def _table(self, dialect: Dialect) -> list[Row]:
        """The first rows, from the header on."""
        rows = self.rows(dialect)
        return rows[self._reader.title_count(rows) :] or [Row(1, [])]

    def _all_rows(self, dialect: Dialect) -> list[Row]:
        is_cut = self._size > _SAMPLE_CHARACTERS  # and so its last quote may be open
        rows = dialect.rows(self._lines, self._reading)
        return [row for row in rows if not (is_cut and "end of data" in (row.fault or ""))] or [Row(1, [])]

    def _with_quotes(self, delimiter: str) -> Dialect:
        """Single quotes are mostly speech. They count if all pair up, and are in every row or make the rows fit."""
        if self._reading.quotes != "auto":
            return Dialect(delimiter, self._reading.quotes)
        double, single = Dialect(delimiter, "doubled"), Dialect(delimiter, "single")
        count = sum(line.startswith("'") or f"{DELIMITERS[delimiter]}'" in line for line in self._lines if line)
        if not count or any(row.fault for row in self._all_rows(single)) or len(self._table(single)[0].cells) < 2:
            return double
        is_everywhere = count >= max(_LEAST_QUOTED_ROWS, len(self._all_rows(single)) - 1)
        gain = self._oddities(double) - self._oddities(single)
        return single if gain > 0 or (gain == 0 and is_everywhere) else double

    def _fit(self, dialect: Dialect) -> tuple[bool, float, bool]:
        """Whether the header names the text, how many rows are as wide, and whether no space follows a delimiter."""
        rows = self._table(dialect)
        width = len(rows[0].cells)
        share = sum(len(row.cells) == width for row in rows) / len(rows) if width > 1 else 0
        is_prose = any(cell.startswith(" ") for row in rows for cell in row.cells[1:])
        return self._reader.file.names_text(rows[0].cells), share, share > 0 and not is_prose

    def _oddities(self, dialect: Dialect) -> int:
        """Count the rows that do not fit, and the cells that look like quoting left in, or like rows swallowed."""
        rows = self._all_rows(dialect)
        width, cells = mode(len(row.cells) for row in rows), [cell for row in rows for cell in row.cells]
        count = sum(len(row.cells) != width for row in rows)
        if dialect.quotes == "none":
            return count + sum(cell[:1] == cell[-1:] == '"' and '""' in cell[1:-1] for cell in cells)
        starts = (cell.splitlines()[0].split("\t") for cell in cells if "\n" in cell and dialect.delimiter == "tab")
        return count + sum(len(parts) > 1 and all(map(str.strip, parts)) for parts in starts)
