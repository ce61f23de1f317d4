"""Files that are one row each: images, or texts."""

from collections.abc import Collection, Iterator

from saliency_ops.tasks.corpus.files import CorpusFile, partitions
from saliency_ops.tasks.corpus.places import Place
from saliency_ops.tasks.corpus.records import Reader, Record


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
