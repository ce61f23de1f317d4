"""Which files a corpus is, and the format that each one's name gives it."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from saliency_ops.errors import InputError, first_line
from saliency_ops.pictures import SUFFIXES
from saliency_ops.tasks.corpus import hub
from saliency_ops.tasks.settings import Texts

# Files of these two formats are a row each, and together count as one file.
IMAGES, TEXTS = "images", "texts"
PLAIN = "txt"  # whose content says whether it is lines, a table or JSON
_UNKNOWN = ""
_FORMATS = {
    **{f".{name}": name for name in ("jsonl", "json", "csv", "tsv", "parquet", "arrow", "xlsx", PLAIN)},
    **{".ndjson": "jsonl", ".tab": "tsv", ".pq": "parquet", ".feather": "arrow", ".xlsm": "xlsx"},
    **dict.fromkeys(SUFFIXES, IMAGES),
}
_COMPRESSED = (".gz", ".gzip", ".bz2", ".zst", ".zstd", ".snappy")
_READABLE = f"These can be read: {', '.join(_FORMATS)}; the text formats also as .gz, .bz2 or .zst"
_OTHER_NAMES = "If it has one of those formats under another name, say which with --input-format."
_NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e)(\.\w+)?$", re.IGNORECASE)  # bookkeeping, and Excel's locks


@dataclass(frozen=True)
class CorpusFile:
    path: Path
    name: str  # the shortest end of the path that tells it from the corpus's other files
    format: str
    members: tuple[Path, ...] = ()  # the images or texts under `path`
    class_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, from a data set's card

    @property
    def folder(self) -> Path:
        return self.path if self.members else self.path.parent

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"{self.name} cannot be read as {self.format}: {first_line(error)}") from error


def find_files(reading: Texts, outside: Path | None = None) -> tuple[list[CorpusFile], list[Path]]:
    """Each file once, in the order given, and those that were passed over for another kind.

    Folders and patterns never reach into `outside`, the store.
    """
    if not reading.corpus:
        raise InputError("Name the corpus: one or more files, folders or glob patterns.")
    found, passed_over = list[CorpusFile](), list[Path]()
    for typed in reading.corpus:
        if hub.is_data_set(typed, reading):
            found += _of_data_set(typed, reading)
            continue
        if reading.split or reading.subset:
            raise InputError(f"--split and --subset are for data sets of the datasets library, and {typed} is none.")
        files = _expand(typed, reading.input_format, outside)
        # Beside images a table is their manifest, and beside either a text is a note.
        rank = {IMAGES: 1, TEXTS: 2, _UNKNOWN: 3}
        first = min(rank.get(file.format, 0) for file in files)
        found += [file for file in files if rank.get(file.format, 0) == first]
        passed_over += [file.path for file in files if rank.get(file.format, 0) > first]
    return _named(list({file.path.resolve(): file for file in found}.values())), passed_over


def partitions(folder: Path) -> dict[str, str | None]:
    """The values that Hive's folder names, such as `date=2026-03-01`, give to every row below them."""
    pairs = (map(unquote, part.split("=", 1)) for part in folder.parts if "=" in part[1:])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _named(files: list[CorpusFile]) -> list[CorpusFile]:
    paths = tuple(file.path for file in files)
    if single := next((file for file in files if file.format in (IMAGES, TEXTS)), None):
        if other := next((file for file in files if file.format != single.format), None):
            raise InputError(
                f"The corpus mixes {single.format}, such as {single.path}, with {other.path}. Give one kind."
            )
        root = Path(os.path.commonpath([path.parent for path in paths]))
        return [CorpusFile(root, root.resolve().name, single.format, paths)]
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [replace(file, name=Path(*file.path.parts[-depth:]).as_posix()) for file in files]


def bare_path(path: Path) -> Path:
    """Without the endings of its format and compression."""
    return _unpacked(path).with_suffix("")


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def _format(name: str) -> str | None:
    return _FORMATS.get(_unpacked(Path(name)).suffix.lower())


def _is_one_text(path: Path) -> bool:
    """Spark's and Hadoop's parts hold a text a line."""
    return _format(path.name) == PLAIN and not path.name.startswith("part-")


def _of_data_set(typed: str, reading: Texts) -> list[CorpusFile]:
    paths, class_names = hub.data_files(typed, reading, lambda name: _format(name) not in (None, IMAGES))
    is_by_folder = len({path.parent for path in paths}) > 1 and all(map(_is_one_text, paths))
    asked = TEXTS if is_by_folder and reading.input_format == "auto" else reading.input_format
    formats = [_format(path.name) or _UNKNOWN if asked == "auto" else asked for path in paths]
    return [CorpusFile(path, "", each, class_names=class_names) for path, each in zip(paths, formats, strict=True)]


def _expand(typed: str, asked: str, outside: Path | None) -> list[CorpusFile]:
    if "://" in typed:
        raise InputError(f"The corpus {typed} is a URL. Only local files and {hub.PREFIX}OWNER/NAME can be read.")
    path = Path(typed).expanduser()
    if path.is_file():
        if not (named := _format(path.name) if asked == "auto" else asked):
            raise InputError(f"The format of {typed} is unknown. {_READABLE}. {_OTHER_NAMES}")
        return [CorpusFile(path.absolute(), "", named)]
    found = _below(path) if path.is_dir() else _matching(typed, path)
    found = sorted(each for each in found if each.is_file() or not each.exists())  # a broken link is reported
    if found and outside and not (found := [each for each in found if not each.resolve().is_relative_to(outside)]):
        raise InputError(f"The corpus {typed} lies inside the store. Give --store a folder of its own.")
    formats = {each: _format(each.name) for each in found if not hub.is_bookkeeping(each)}
    if asked == "auto":
        formats |= {each: TEXTS for each in formats if _is_one_text(each)}
    else:  # the files that are named as that format's, or if there are none, all
        wanted = PLAIN if asked in ("lines", TEXTS) else asked
        formats = dict.fromkeys([each for each in formats if formats[each] == wanted] or formats, asked)
    if not any(formats.values()):
        raise InputError(f"The corpus {typed} holds no file that can be read. {_READABLE}. {_OTHER_NAMES}")
    return [CorpusFile(each.absolute(), "", format or _UNKNOWN) for each, format in formats.items()]


def _below(folder: Path) -> Iterator[Path]:
    seen = set()
    for root, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        seen.add(Path(root).resolve())
        is_data = [name for name in folders if "=" in name or not name.startswith((".", "_"))]
        folders[:] = [name for name in is_data if not name.startswith(".") and Path(root, name).resolve() not in seen]
        yield from (Path(root, name) for name in names if not _NOT_DATA.match(name))


def _refuse(error: OSError) -> None:
    raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.")


def _matching(typed: str, pattern: Path) -> list[Path]:
    """A folder that matches stands for all that is in it."""
    found = [Path(each) for each in glob.glob(str(pattern), recursive=True)]  # noqa: PTH207 (it may be absolute)
    if not found or found == [pattern]:
        problem = "matches no file" if glob.escape(typed) != typed else "does not exist"
        hint = f" A data set on the Hub is {hub.PREFIX}{typed}." * bool(re.fullmatch(r"[\w-]+/[\w-]+", typed))
        raise InputError(f"The corpus {typed} {'is not a regular file' if pattern.exists() else problem}.{hint}")
    return list({file for each in found for file in (_below(each) if each.is_dir() else [each])})
