"""CSV and TSV. Every value is read as typed: `007` stays `007`, and `NA` is a text."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from saliency_ops.errors import InputError
from saliency_ops.tasks.corpus.dialects import DELIMITERS, HOPELESS, find_dialect
from saliency_ops.tasks.corpus.headers import Header, Row, find_header
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.corpus.streams import TextFile
from saliency_ops.tasks.settings import Texts

_QUOTES = {"none": "as part of the text", "backslash": "as escaped by a backslash"}


class DelimitedReader(Reader):
    def __init__(self, source: TextFile, reading: Texts, text_names: Collection[str]) -> None:
        super().__init__()
        dialect, rows = find_dialect(source, reading, text_names)
        header = _with_row_names(find_header(rows, text_names, not reading.no_header), rows)
        self._source, self._dialect, self._header, name = source, dialect, header, source.file.name
        if header.number and re.search(r"\0|^<(!doctype )?html", "".join(header.names), re.IGNORECASE):
            raise InputError(f"{name} is not a table. It looks like a web page, an archive, or text in UTF-32.")
        self.columns, self.has_names = [each for each in header.names if each.strip()], header.number is not None
        self.form |= {"delimiter": dialect.delimiter + " and space" * dialect.is_spaced, "quotes": dialect.quotes}
        if header.has_title or not self.has_names:
            self.form["header"] = f"line {header.number}" if self.has_names else "none"
        if reading.quotes == "auto" and dialect.quotes in _QUOTES:
            self.notices.append(f"Reading the quotes in {name} {_QUOTES[dialect.quotes]}; --quotes chooses otherwise.")
        if short := [row for row in header.below(rows) if len(row.cells) < len(header.names)]:
            self.notices.append(
                f"Some rows of {name}, such as line {short[0].number}, have fewer fields than the others. Their last"
                " columns are read as empty, which is wrong if a line break outside quotes has split a row."
            )

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        names, width = self._header.names, len(self._header.names)
        for row in self._dialect.rows(self._source.lines()):
            place, size = f"line {row.number}", sum(map(len, row.cells))
            if row.fault == HOPELESS:
                raise InputError(f"In {self._source.file.name}, {place}, {HOPELESS}. Try --quotes none or backslash.")
            if row.fault:
                yield Record(place, fault=row.fault)
            elif row.number <= (self._header.number or 0):
                continue
            elif order := self._header.repeated_by(row):
                names = order
            elif width == 1:  # with one column, a delimiter can only be part of the text
                yield Record(place, {names[0]: DELIMITERS[self._dialect.delimiter].join(row.cells)}, size=size)
            elif any(cell.strip() for cell in row.cells[width:]):
                yield Record(place, fault=f"more fields than the header ({len(row.cells)} for {width})")
            else:
                yield Record(place, dict(zip(names, row.cells, strict=False)), size=size)


def _with_row_names(header: Header, rows: list[Row]) -> Header:
    """R's write.table numbers the rows in a first column, for which the header has no cell."""
    below = header.below(rows)
    is_numbered = all(len(row.cells) == len(header.names) + 1 and row.cells[0].isdecimal() for row in below)
    return replace(header, names=["", *header.names]) if len(below) > 1 and is_numbered else header
