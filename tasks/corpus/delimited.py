"""CSV and TSV. Every value is read as typed: `007` stays `007`, and `NA` is a text."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.dialects import DELIMITERS, HOPELESS, find_dialect
from saliency_ops.tasks.corpus.headers import Header, Row, TableReader, find_header
from saliency_ops.tasks.corpus.streams import TextFile
from saliency_ops.tasks.settings import Texts

_QUOTES = {"none": "as part of the text", "backslash": "as escaped by a backslash", "single": "as 'single' ones"}


class DelimitedReader(TableReader):
    def __init__(self, source: TextFile, reading: Texts, text_names: Collection[str]) -> None:
        dialect, rows = find_dialect(source, reading, text_names)
        header = _with_row_names(find_header(rows, text_names, not reading.no_header), rows)
        super().__init__(header, rows, "line")
        self._source, self._dialect, name = source, dialect, source.file.name
        if header.number and re.search(r"\0|^<(!doctype )?html", "".join(header.names), re.IGNORECASE):
            raise InputError(f"{name} is not a table. It looks like a web page, an archive, or text in UTF-32.")
        self.form |= {"delimiter": dialect.delimiter + " and space" * dialect.is_spaced, "quotes": dialect.quotes}
        if reading.quotes == "auto" and dialect.quotes in _QUOTES:
            self.notices.append(f"Reading the quotes in {name} {_QUOTES[dialect.quotes]}; --quotes chooses otherwise.")
        if short := [row for row in header.below(rows) if len(row.cells) < len(header.names)]:
            self.notices.append(
                f"Some rows of {name}, such as line {short[0].number}, have fewer fields than the others. Their last"
                " columns are read as empty, which is wrong if a line break outside quotes has split a row."
            )

    def rows(self) -> Iterator[Row]:
        width = len(self._header.names)
        for row in self._dialect.rows(self._source.lines()):
            if row.fault == HOPELESS:
                name = self._source.file.name
                raise InputError(f"In {name}, line {row.number}, {HOPELESS}. Try --quotes none or backslash.")
            if width == 1:  # with one column, a delimiter can only be part of the text
                row.cells = [DELIMITERS[self._dialect.delimiter].join(row.cells)]
            elif row.number > (self._header.number or 0) and any(cell.strip() for cell in row.cells[width:]):
                row.fault = f"more fields than the header ({len(row.cells)} for {width})"
            yield row


def _with_row_names(header: Header, rows: list[Row]) -> Header:
    """R's write.table numbers the rows in a first column, for which the header has no cell."""
    below = header.below(rows)
    is_numbered = all(len(row.cells) == len(header.names) + 1 and row.cells[0].isdecimal() for row in below)
    return replace(header, names=["", *header.names]) if len(below) > 1 and is_numbered else header
