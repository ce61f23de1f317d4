"""A CSV file's delimiter and quoting, and its rows.

Python's csv module does the parsing, since pyarrow's and DuckDB's cannot say on which line a row with line breaks
starts, nor go on after a stray quote.
"""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import mode

from saliency_ops.tasks.corpus.headers import SAMPLE_ROWS, Row, names_text, title_count
from saliency_ops.tasks.corpus.limits import long_line
from saliency_ops.tasks.corpus.streams import TextFile
from saliency_ops.tasks.settings import Limits, Texts

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|"}
HOPELESS = "its quotes do not pair up from here on"  # the fault of a last row, after which the rest is not read
_SAMPLE_CHARACTERS = 1 << 20
_MOST_LINES_IN_ROW = 1 << 19  # with the limit on a row's size, this bounds what an open quote holds in memory
_MOST_READINGS = 20  # of each line, on average
_MOST_FIELDS = 100_000
_LEAST_QUOTED_ROWS = 3  # fewer may all be speech by chance


class _TooLongError(Exception):
    pass


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: str
    limits: Limits
    is_spaced: bool = False  # a space follows each delimiter

    def rows(self, lines: Iterable[str | None]) -> Iterator[Row]:
        """The rows that are not blank. A stray quote costs its own line: those that it swallowed are read again."""
        source, again, taken = iter(lines), deque[str | None](), list[str | None]()
        line, repeats = 1, 0

        def feed() -> Iterator[str]:
            size = 0
            while (text := again.popleft() if again else next(source, "")) != "":
                size = (size if taken else -len("\r\n")) + len(text or "")
                taken.append(text)
                if text is None or size > self.limits.max_line_size or len(taken) > _MOST_LINES_IN_ROW:
                    raise _TooLongError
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
            except _TooLongError:
                yield Row(line, [], "its quotes do not pair up, or " * (len(taken) > 1) + long_line(self.limits))
            again.extendleft(reversed(taken[1:]))
            line, repeats = line + 1, repeats + len(taken) - 1
            taken.clear()
        yield Row(line, [], HOPELESS)

    def _parse(self, lines: Iterator[str]) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), self.limits.max_line_size + len("\r\n")))
        return csv.reader(
            lines,
            delimiter=DELIMITERS[self.delimiter],
            quoting=csv.QUOTE_NONE if self.quotes == "none" else csv.QUOTE_MINIMAL,
            quotechar="'" if self.quotes == "single" else '"',
            escapechar="\\" if self.quotes == "backslash" else None,
            skipinitialspace=self.is_spaced,
            strict=True,
        )


def find_dialect(source: TextFile, reading: Texts, text_names: Collection[str]) -> tuple[Dialect, list[Row]]:
    """The dialect, and the first rows."""
    lines, size = list[str | None](), 0
    for line in source.lines():
        lines.append(line if line and len(line) <= _SAMPLE_CHARACTERS else None)
        if (size := size + len(lines[-1] or " ")) > _SAMPLE_CHARACTERS:
            break

    def table(dialect: Dialect) -> list[Row]:
        rows = list(islice(dialect.rows(lines), SAMPLE_ROWS))
        return rows[title_count(rows, text_names) :] or [Row(1, [])]

    def parsed(dialect: Dialect) -> list[Row]:
        is_cut = size > _SAMPLE_CHARACTERS  # and so its last quote may be open
        rows = [row for row in dialect.rows(lines) if not (is_cut and "end of data" in (row.fault or ""))]
        return rows or [Row(1, [])]

    def oddities(dialect: Dialect) -> int:
        return _oddities(parsed(dialect), dialect)

    def with_quotes(delimiter: str) -> Dialect:
        """Single quotes are mostly speech. They count if all pair up, and are in every row or make rows fit."""
        plain = Dialect(delimiter, "doubled" if reading.quotes == "auto" else reading.quotes, reading)
        opening, single = re.compile(rf"(^|[{DELIMITERS[delimiter]}])'"), replace(plain, quotes="single")
        count = sum(bool(opening.search(line)) for line in lines if line)
        if reading.quotes != "auto" or not count or any(row.fault for row in parsed(single)):
            return plain
        is_everywhere = count >= max(_LEAST_QUOTED_ROWS, len(parsed(single)) - 1)
        is_table = len(table(single)[0].cells) > 1
        gain = oddities(plain) - oddities(single)
        return single if is_table and (gain > 0 or (gain == 0 and is_everywhere)) else plain

    usual = "tab" if source.file.format == "tsv" else "comma"
    delimiters = dict.fromkeys([usual, *DELIMITERS]) if reading.delimiter == "auto" else [reading.delimiter]
    dialect = max(map(with_quotes, delimiters), key=lambda each: _fit(table(each), text_names))
    if (later := table(dialect)[0].cells[1:]) and all(cell.startswith(" ") for cell in later):
        dialect = replace(dialect, is_spaced=True)
    if reading.quotes == "auto" and dialect.quotes == "doubled" and any('"' in line for line in lines if line):
        # Spark and MySQL escape by a backslash, and TSV is often written with no quoting.
        others = ["backslash"] * any('\\"' in line for line in lines if line) + ["none"] * (dialect.delimiter == "tab")
        dialects = [dialect, *(replace(dialect, quotes=each) for each in others)]
        dialect = min(dialects, key=oddities) if others else dialect
    return dialect, list(islice(dialect.rows(lines), SAMPLE_ROWS))


def _fit(rows: list[Row], text_names: Collection[str]) -> tuple[bool, float, bool]:
    """How well a delimiter reads the rows, the first of which is the header. In prose, a space follows it."""
    width = len(rows[0].cells)
    share = (width > 1) * sum(len(row.cells) == width for row in rows) / len(rows)
    is_tight = not any(cell.startswith(" ") for row in rows for cell in row.cells[1:])
    return names_text(rows[0], text_names), share, bool(share) and is_tight


def _oddities(rows: list[Row], dialect: Dialect) -> int:
    """Rows that do not parse or fit, and cells that look like quoting left in, or like rows swallowed."""
    width, cells = mode(len(row.cells) for row in rows), [cell for row in rows for cell in row.cells]
    count = sum(len(row.cells) != width for row in rows)
    if dialect.quotes == "none":
        return count + sum(cell[:1] == cell[-1:] == '"' and '""' in cell[1:-1] for cell in cells)
    starts = (cell.splitlines()[0].split(DELIMITERS[dialect.delimiter]) for cell in cells if "\n" in cell)
    return count + sum(len(parts) > 1 and all(map(str.strip, parts)) for parts in starts) * (dialect.delimiter == "tab")
