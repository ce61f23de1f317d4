"""Which files a corpus is, and their text."""

import codecs
import glob
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from saliency_ops.errors import InputError, first_line
from saliency_ops.pictures import SUFFIXES

IMAGES = "images"  # the format of image files, which together count as one file with a row for each
_FORMATS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".arrow": "arrow",
    **dict.fromkeys(SUFFIXES, IMAGES),
}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_READABLE = f"{', '.join(_FORMATS)}; the text formats also as {', '.join(_COMPRESSIONS)}"


@dataclass(frozen=True)
class CorpusFile:
    path: Path
    name: str  # the shortest end of the path that tells it from the corpus's other files
    format: str
    members: tuple[Path, ...] = ()  # the images under `path`
    beside: Path | None = None  # one of the images that were found with the tables, and so are not rows

    @property
    def folder(self) -> Path:
        return self.path if self.members else self.path.parent

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"{self.name} cannot be read as {self.format}: {first_line(error)}") from error

    def encoding(self, asked: str | None) -> str:
        """A byte-order mark settles it. Nothing is guessed, since a wrong guess changes words unseen."""
        with self.reading(), self._bytes() as stream:
            start = stream.read(256)
        marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
        if not (marked or asked) and start.count(0) > len(start) // 4:
            raise InputError(f"{self.name} is not UTF-8 text. If it is UTF-16, pass --encoding utf-16-le or utf-16-be.")
        try:
            "".encode(asked or "utf-8")
            return marked or codecs.lookup(asked or "utf-8").name
        except LookupError:
            raise InputError(f"--encoding {asked} is not a text encoding. Try utf-8, cp1252 or utf-16.") from None

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        """Bytes that do not decode become lone surrogates, so that they cost only their own row."""
        with self.reading(), io.TextIOWrapper(self._bytes(), encoding, "surrogateescape", newline="") as stream:
            yield stream

    def _bytes(self) -> pa.NativeFile:
        return pa.input_stream(self.path, _COMPRESSIONS.get(self.path.suffix.lower()))


def find_files(corpus: Sequence[str], outside: Path | None = None) -> list[CorpusFile]:
    """Each file once, in the order given. Folders and patterns never reach into `outside`, the store."""
    if not corpus:
        raise InputError("Name the corpus: one or more files, folders or glob patterns.")
    found, passed_over = list[Path](), list[Path]()
    for files in (_expand(typed, outside) for typed in corpus):
        tables = [path for path in files if _format(path) != IMAGES]
        found += tables or files  # beside images, a table is their manifest
        passed_over += [path for path in files if tables and _format(path) == IMAGES]
    paths = list({path.resolve(): path.absolute() for path in found}.values())
    if images := tuple(path for path in paths if _format(path) == IMAGES):
        if len(images) < len(paths):
            raise InputError(f"The corpus mixes images, such as {images[0]}, with tables. Give one kind.")
        root = Path(os.path.commonpath([path.parent for path in images]))
        return [CorpusFile(root, root.resolve().name, IMAGES, images)]
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    beside = next(iter(passed_over), None)
    return [CorpusFile(path, Path(*path.parts[-depth:]).as_posix(), _format(path) or "", (), beside) for path in paths]


def _format(path: Path) -> str | None:
    is_compressed = path.suffix.lower() in _COMPRESSIONS
    return _FORMATS.get((path.with_suffix("") if is_compressed else path).suffix.lower())


def _expand(typed: str, outside: Path | None) -> list[Path]:
    if "://" in typed:
        raise InputError(f"The corpus {typed} is a URL. Only local files can be read.")
    path = Path(typed).expanduser()
    if path.is_file():
        if not _format(path):
            raise InputError(f"The format of {typed} is unknown. These can be read: {_READABLE}.")
        return [path]
    if path.is_dir():
        # Writers keep their unfinished files and bookkeeping under names that start with . or _
        found = [each for each in path.rglob("*") if not any(p[0] in "._" for p in each.relative_to(path).parts)]
    else:
        found = [Path(each) for each in glob.glob(str(path), recursive=True)]  # noqa: PTH207 (it may be absolute)
        if not found:
            problem = "matches no file" if glob.escape(typed) != typed else "does not exist"
            raise InputError(f"The corpus {typed} {'is not a regular file' if path.exists() else problem}.")
    found = [each for each in found if each.is_file() or not each.exists()]  # a broken link is reported, not left out
    files = sorted(each for each in found if _format(each) and not _describes_dataset(each))
    if not files:
        raise InputError(f"The corpus {typed} holds no file that can be read: {_READABLE}.")
    files = [each for each in files if not (outside and each.resolve().is_relative_to(outside))]
    if not files:
        raise InputError(f"The corpus {typed} lies inside the store. Give --store a folder of its own.")
    return files


def _describes_dataset(path: Path) -> bool:
    return path.name in ("state.json", "dataset_info.json", "dataset_dict.json") and any(path.parent.rglob("*.arrow"))
