"""A file's bytes, text and lines, within the limits, and the base of every format's reader."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, TextIO

import pyarrow as pa

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.columns import HEADER_NAMES
from saliency_ops.tasks.corpus.places import Place
from saliency_ops.tasks.corpus.records import Record, batches
from saliency_ops.tasks.settings import Limits, Reading

# Reasons to skip a row, to be formatted with the `Limits`.
LONG_LINE = "it is longer than the {0.max_line_size:,} characters that --max-line-size allows"
LONG_TEXT = "the {1} is longer than the {0.max_document_size:,} characters that --max-document-size allows"
DEEP_NESTING = "it is nested deeper than the {0.max_nesting} levels that --max-nesting allows"
_FREE_BYTES = 32 << 20  # that any file may unpack to
_MOST_EXPANSION = 500  # prose packs to about a third, and repetitive logs to a fiftieth
CHUNK, _LONGEST_NAME = 1 << 20, 200
# By content and not by ending: browsers unpack a download and keep its name.
_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "zstd": rb"\x28\xb5\x2f\xfd|[P-_]\x2a\x4d\x18", "bz2": rb"BZh\d(1AY|\x17rE)"}


def check_expansion(name: str, packed: int, unpacked: int, limits: Limits) -> None:
    asked = limits.max_decompressed_size
    if unpacked > (max(_FREE_BYTES, packed * _MOST_EXPANSION) if asked is None else asked):
        size = f"over {_MOST_EXPANSION} times its size" if asked is None else f"more than {asked:,} bytes"
        raise InputError(
            f"{name} unpacks to {size}. If it should, allow that with --max-decompressed-size, as in 10GB."
        )


@dataclass(frozen=True)
class CorpusFile:
    path: Place
    format: str
    reading: Reading
    name: str = ""  # the end of the path, which tells it from the corpus's other files
    members: tuple[Place, ...] = ()  # for a folder of images or texts, the files in it
    class_names: dict[str, dict[str, str]] | None = None  # by column and index, from a data set's card
    encoding: str = "utf-8"

    @property
    def folder(self) -> Place:
        return self.path if self.members else self.path.parent

    def names_text(self, cells: Iterable[str]) -> bool:
        """Whether one of the cells is the name that the user gave the text's column, or else a usual one."""
        named = self.reading.text or self.reading.image
        names = [fold(named)] if named else HEADER_NAMES
        return any(
            len(cell) < _LONGEST_NAME and (name := fold(cell)) in names and not name.isdecimal() for cell in cells
        )

    @contextmanager
    def open_bytes(self) -> Iterator[io.BufferedReader]:
        """Unpacked on the way. An error in reading them becomes an InputError that names the file."""
        try:
            with self.path.open("rb") as stream:
                kind = next((kind for kind, mark in _COMPRESSIONS.items() if re.match(mark, stream.peek(8))), None)
                yield io.BufferedReader(_Unpacked(self, stream, kind), CHUNK) if kind else stream
        except ConnectionError:  # no fault of the file's, and no reason to skip a row
            raise
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"{self.name} cannot be read as {self.format}: {first_line(error)}") from error

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """Bytes that do not decode become lone surrogates, so that they cost only their own row."""
        errors = "surrogatepass" if self.encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        with self.open_bytes() as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors, newline="")

    def lines(self) -> Iterator[str | None]:
        """Each line with its end, or None for one that is too long."""
        most, was_cut_at_return = self.reading.max_line_size, False
        with self.open_text() as stream:
            while line := stream.readline(most + len("\r\n")):
                is_too_long = len(line) > most and len(line.rstrip("\r\n")) > most
                if not (was_cut_at_return and line == "\n"):  # the cut fell between the two halves of a line end
                    yield None if is_too_long else line
                while is_too_long and line and not line.endswith(("\r", "\n")):
                    line = stream.readline(CHUNK)
                was_cut_at_return = is_too_long and line.endswith("\r")


class _Unpacked(io.RawIOBase):
    def __init__(self, file: CorpusFile, packed: BinaryIO, compression: str) -> None:
        self._file, self._packed, self._stream, self._count = file, packed, pa.input_stream(packed, compression), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._count += count
        check_expansion(self._file.name, self._packed.tell(), self._count, self._file.reading)
        return count


class Reader(ABC):
    is_text = False  # if true, the file's encoding is found before the reader is made
    columns: list[str] | None = None  # None where each record names its own
    has_names = True  # False where the columns are only numbered
    bulky: Collection[str] = ()  # columns of lists or bytes, which are read only when they are asked for

    def __init__(self, file: CorpusFile, notices: list[str]) -> None:
        self.file, self.reading, self.class_names, self.notices = file, file.reading, file.class_names, notices
        self.form = {"encoding": file.encoding} if self.is_text else {}  # how the file is read, for `inspect`
        self.examine()

    @abstractmethod
    def examine(self) -> None:
        """Look at the start of the file, and set `columns`, `form` and `notices`."""

    @abstractmethod
    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        """Every record in order, with at least these columns, or all."""

    def head(self) -> list[Record]:
        """The first records, on which guesses rest."""
        return next(batches(self.records()), [])

    def by_line(self, parse: Callable[[str, str], Record]) -> Iterator[Record]:
        """The records of a format that has one a line. `parse` takes the place and the line."""
        for number, line in enumerate(self.file.lines(), 1):
            if line is None:
                yield Record(f"line {number}", fault=LONG_LINE.format(self.reading))
            elif (text := line.removeprefix("\ufeff").rstrip("\r\n")).strip():  # cat keeps each file's byte-order mark
                yield parse(f"line {number}", text)
