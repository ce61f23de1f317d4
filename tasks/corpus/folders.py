"""Files that are one row each: images, or texts."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.charsets import codec_name, find_encoding
from saliency_ops.tasks.corpus.files import CorpusFile, partitions
from saliency_ops.tasks.corpus.limits import long_document
from saliency_ops.tasks.corpus.places import Place
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.corpus.streams import TextFile, open_bytes
from saliency_ops.tasks.settings import Texts

_MOST_NOTICES = 5


class FolderReader(Reader):
    """If they lie in several folders, each one's folder is its label, unless the folders are Hive partitions."""

    def __init__(self, file: CorpusFile, column: str = "image") -> None:
        super().__init__()
        folders = sorted({path.parent for path in file.members})
        keys = list(dict.fromkeys(key for folder in folders for key in partitions(folder)))
        has_labels = len(folders) > 1 and not any("=" in folder.name for folder in folders)
        self._file, self.columns = file, list(dict.fromkeys([column, *["label"] * has_labels, *keys]))

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        for path in self._file.members:
            name = path.relative_to(self._file.path)
            record = self._record(path, name.as_posix())
            record.values = {"label": name.parent.name} | partitions(path.parent) | record.values
            yield record

    def _record(self, path: Place, name: str) -> Record:
        return Record(name, {"image": name})


class TextFolderReader(FolderReader):
    """Each file has its own encoding."""

    def __init__(self, file: CorpusFile, reading: Texts) -> None:
        super().__init__(file, "text")
        self._reading = reading
        self.form |= {"encoding": codec_name(reading.encoding)} if reading.encoding else {}

    def _record(self, path: Place, name: str) -> Record:
        file, most = replace(self._file, path=path, name="the file"), self._reading.max_document_size
        try:
            with open_bytes(file, self._reading) as stream:
                encoding, notices = find_encoding(name, stream, self._reading.encoding)
            with TextFile(file, encoding, self._reading).text() as characters:
                text = characters.read(most + 3)
        except InputError as error:
            return Record(name, fault=str(error).removesuffix("."))
        self.notices += notices if len(self.notices) < _MOST_NOTICES else []
        if len(text) > most + 2:
            return Record(name, fault=long_document("text", self._reading))
        return Record(name, {"text": text.removesuffix("\n").removesuffix("\r")}, size=len(text))
