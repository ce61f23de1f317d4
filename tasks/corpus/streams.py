"""A text file's bytes, characters and lines, unpacked on the way, and within the limits."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, TextIO

import pyarrow as pa

from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.limits import check_expansion
from saliency_ops.tasks.settings import Limits

# By content and not by ending: browsers unpack a download and keep its name.
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "bz2": rb"BZh\d(1AY|\x17rE)",
}
_CHUNK = 1 << 20


class _Unpacked(io.RawIOBase):
    def __init__(self, name: str, packed: BinaryIO, compression: str, limits: Limits) -> None:
        self._name, self._packed, self._limits, self._count = name, packed, limits, 0
        self._stream = pa.input_stream(packed, compression)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._count += count
        check_expansion(self._name, self._packed.tell(), self._count, self._limits)
        return count


@contextmanager
def open_bytes(file: CorpusFile, limits: Limits) -> Iterator[BinaryIO]:
    with file.reading(), file.path.open("rb") as stream:
        start = stream.peek(8)
        compression = next((name for name, mark in _COMPRESSIONS.items() if re.match(mark, start)), None)
        yield io.BufferedReader(_Unpacked(file.name, stream, compression, limits), _CHUNK) if compression else stream


@dataclass(frozen=True)
class TextFile:
    file: CorpusFile
    encoding: str
    limits: Limits

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Bytes that do not decode become lone surrogates, so that they cost only their own row."""
        errors = "surrogatepass" if self.encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
        with open_bytes(self.file, self.limits) as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors, newline="")

    def lines(self) -> Iterator[str | None]:
        """Each line with its end, or None for one that is too long."""
        most = self.limits.max_line_size
        with self.text() as stream:
            was_cut_at_return = False
            while line := stream.readline(most + 2):
                is_too_long = len(line) > most and len(line.rstrip("\r\n")) > most
                if not (was_cut_at_return and line == "\n"):  # the cut fell between the two halves of a line end
                    yield None if is_too_long else line
                while is_too_long and line and not line.endswith(("\r", "\n")):
                    line = stream.readline(_CHUNK)
                was_cut_at_return = is_too_long and line.endswith("\r")
