"""Images in a corpus: a folder of them, or a column of paths, of bytes, or in the form that `datasets` writes."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from saliency_ops import pictures
from saliency_ops.errors import InputError
from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.records import Record, as_text


class FolderReader:
    """Image files as rows. If they lie in several folders, each one's folder is its label."""

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self.form: dict[str, str] = {}
        has_labels = len({path.parent for path in file.members}) > 1
        self.columns: list[str] | None = ["image", "label"] if has_labels else ["image"]

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        for path in self._file.members:
            name = path.relative_to(self._file.path)
            yield Record(name.as_posix(), {"image": name.as_posix(), "label": name.parent.name})


def is_image(cell: Any) -> bool:
    if isinstance(cell, dict):
        return cell.keys() == {"bytes", "path"}
    return isinstance(cell, bytes) or (isinstance(cell, str) and cell.strip().lower().endswith(pictures.SUFFIXES))


def image_name(cell: Any) -> str | None:
    name = cell.get("path") if isinstance(cell, dict) else cell
    return name if isinstance(name, str) else None


def image_bytes(cell: Any, folder: Path, noun: str) -> bytes | None:
    """None for an empty cell. A relative path starts at the folder of the file that holds it."""
    if isinstance(cell, dict) and cell.keys() & {"bytes", "path"}:
        cell = cell.get("bytes") or cell.get("path")
    if isinstance(cell, bytes):
        return pictures.check_header(cell, noun)
    if not (typed := (as_text(cell) or "").strip()):
        return None
    if not isinstance(cell, str) or "://" in typed:
        raise InputError(f"the {noun} is neither a local file's path nor its bytes")
    return pictures.read_file(folder / typed, noun)
