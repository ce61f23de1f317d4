"""Files that are one row each: images, or texts."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.formats import charsets
from saliency_ops.tasks.corpus.formats.base import LONG_TEXT, Reader
from saliency_ops.tasks.corpus.places import Place, partitions
from saliency_ops.tasks.corpus.records import Record

_MOST_NOTICES = 5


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
    """Each file has its own encoding."""

    def examine(self) -> None:
        super().examine()
        if self.reading.input_format == "auto":
            self.notices.append("Reading each file as one text; --input-format lines reads each line as one.")
        self.form |= {"encoding": charsets.codec_name(self.reading.encoding)} if self.reading.encoding else {}

    def _record(self, path: Place, name: str) -> Record:
        most = self.reading.max_document_size + len("\r\n")
        try:
            file, notices = charsets.with_encoding(replace(self.file, path=path, name="the file"), name)
            with file.open_text() as stream:
                text = stream.read(most + 1)
        except InputError as error:
            return Record(name, fault=str(error).removesuffix("."))
        self.notices += notices if len(self.notices) < _MOST_NOTICES else []
        if len(text) > most:
            return Record(name, fault=LONG_TEXT.format(self.reading, "text"))
        return Record(name, {"text": text.removesuffix("\n").removesuffix("\r")}, size=len(text))
