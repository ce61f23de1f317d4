"""Files that are one row each: images, or texts."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.formats import charsets
from saliency_ops.tasks.corpus.formats.base import LONG_TEXT, Reader
from saliency_ops.tasks.corpus.places import Place, partitions
from saliency_ops.tasks.corpus.records import Record

_MOST_NOTICES, _SAMPLED_FILES, _SAMPLED_LINES = 5, 200, 20
_LEAST_AGREEMENT = 0.8  # where fewer files read the same in one code page as in their own, the folder has several


class FolderReader(Reader):
    """If the files lie in several folders, each one's folder is its label, unless the folders are Hive partitions."""

    def examine(self) -> None:
        column = "image" if self.file.format == "images" else "text"
        if column == "image" and (self.reading.text or self.reading.text_pair):
            raise InputError(f"{self.file.name} holds image files, which have no --text.")
        folders = sorted({path.parent for path in self.file.members})
        label = ["label"] if len(folders) > 1 and not any("=" in folder.name for folder in folders) else []
        self.columns = list(dict.fromkeys(chain([column], label, *map(partitions, folders))))

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        for path in self.file.members:
            name = path.relative_to(self.file.path)
            record = self._record(path, name.as_posix())
            record.values = {"label": name.parent.name} | partitions(path.parent) | record.values
            yield record

    def _record(self, path: Place, name: str) -> Record:
        return Record(name, {"image": name})


class TextFolderReader(FolderReader):
    """Each file has its own encoding, but one that is too short for a safe guess takes the folder's code page."""

    def examine(self) -> None:
        super().examine()
        if self.reading.input_format == "auto":
            self.notices.append("Reading each file as one text; --input-format lines reads each line as one.")
        self.form |= {"encoding": charsets.codec_name(self.reading.encoding)} if self.reading.encoding else {}
        self._code_page = None if self.reading.encoding else self._shared_code_page()

    def _shared_code_page(self) -> str | None:
        guesses = {}
        for path in self.file.members[:: len(self.file.members) // _SAMPLED_FILES + 1]:
            with suppress(InputError), replace(self.file, path=path).open_bytes() as stream:  # its row reports a fault
                lines = list(islice(charsets.telling_lines(stream), _SAMPLED_LINES))
                if not (own := charsets.guess(lines)).startswith("utf"):
                    guesses[b"".join(lines) + b"\n"] = own
        shared = charsets.guess(list(guesses))
        alike = sum(data.decode(own, "replace") == data.decode(shared, "replace") for data, own in guesses.items())
        return shared if guesses and alike >= _LEAST_AGREEMENT * len(guesses) else None

    def _record(self, path: Place, name: str) -> Record:
        most = self.reading.max_document_size + len("\r\n")
        try:
            file, notices = charsets.with_encoding(
                replace(self.file, path=path, name="the file"), name, self._code_page
            )
            with file.open_text() as stream:
                text = stream.read(most + 1)
        except InputError as error:
            return Record(name, fault=str(error).removesuffix("."))
        self.notices += notices if len(self.notices) < _MOST_NOTICES else []
        if len(text) > most:
            return Record(name, fault=LONG_TEXT.format(self.reading, "text"))
        return Record(name, {"text": text.removesuffix("\n").removesuffix("\r")}, size=len(text))
