"""Plain text: a text a line, or a text a file."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from saliency_ops.errors import InputError
from saliency_ops.tasks.corpus.charsets import SURVEYED_BYTES, declared_encoding, guess_encoding, is_utf8
from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.folders import FolderReader
from saliency_ops.tasks.corpus.limits import long_document, long_line
from saliency_ops.tasks.corpus.places import Place
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.corpus.streams import TextFile, open_bytes
from saliency_ops.tasks.settings import Texts

_SURVEYED_FILES, _SURVEYED_BYTES_EACH = 2000, SURVEYED_BYTES // 2000
_LONGEST_CHARACTER = 4  # bytes


class LinesReader(Reader):
    def __init__(self, source: TextFile) -> None:
        super().__init__()
        self._source, self.columns = source, ["text"]

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        for number, line in enumerate(self._source.lines(), 1):
            if line is None:
                yield Record(f"line {number}", fault=long_line(self._source.limits))
            elif (text := line.removeprefix("\ufeff").rstrip("\r\n")).strip():
                yield Record(f"line {number}", {"text": text}, size=len(text))


class TextFolderReader(FolderReader):
    """Each file goes by its own byte-order mark, or else is UTF-8 if it can be, or else has the folder's encoding."""

    def __init__(self, file: CorpusFile, reading: Texts) -> None:
        super().__init__(file, "text")
        self._reading, other = reading, declared_encoding(b"", reading.encoding)
        if other is None:
            starts = (self._bytes(path, _SURVEYED_BYTES_EACH) for path in file.members[:_SURVEYED_FILES])
            legacy = (each for each in starts if not declared_encoding(each[:256], None) and not is_utf8(each))
            other, self.notices = guess_encoding(file.name, legacy)
        self.form["encoding"] = other

    def _record(self, path: Place, name: str) -> Record:
        most = self._reading.max_document_size
        try:
            with open_bytes(replace(self._file, path=path, name="the file"), self._reading) as stream:
                data = stream.read(_LONGEST_CHARACTER * (most + 4))
            encoding = declared_encoding(data[:256], self._reading.encoding)
            text = data.decode(encoding or ("utf-8" if is_utf8(data) else self.form["encoding"]), "surrogateescape")
        except (InputError, UnicodeError) as error:
            return Record(name, fault=str(error).removesuffix("."))
        if len(text) > most + 2:
            return Record(name, fault=long_document("text", self._reading))
        return Record(name, {"text": text.removesuffix("\n").removesuffix("\r")}, size=len(text))

    def _bytes(self, path: Place, count: int) -> bytes:
        try:
            with open_bytes(replace(self._file, path=path), self._reading) as stream:
                return stream.read(count)
        except InputError:  # its row will say so
            return b""
