"""Which files a corpus is, and the format that each one's name gives it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from urllib.parse import unquote

import pyarrow as pa

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.problems.pictures import SUFFIXES
from saliency_ops.tasks.corpus import hub
from saliency_ops.tasks.corpus.places import Place, absence, files_at, fixed_folder, is_inside, place_of
from saliency_ops.tasks.settings import NoData, Texts, Window
from saliency_ops.tasks.settings.windows import PLACEHOLDER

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


@dataclass(frozen=True)
class CorpusFile:
    path: Place
    name: str  # the end of the path, which tells it from the corpus's other files
    format: str
    members: tuple[Place, ...] = ()  # the images or texts under `path`
    class_names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, from a data set's card

    @property
    def folder(self) -> Place:
        return self.path if self.members else self.path.parent

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except ConnectionError:  # no fault of the file's, and no reason to skip a row
            raise
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"{self.name} cannot be read as {self.format}: {first_line(error)}") from error


def find_files(
    reading: Texts, outside: str | None = None, window: Window | None = None
) -> tuple[list[CorpusFile], list[Place]]:
    """Each file once, in the order given, and those that were passed over for another kind.

    Folders and patterns never reach into `outside`, the store.
    """
    if not reading.corpus:
        raise InputError("Name the corpus: one or more files, folders or glob patterns.")
    found, passed_over, roots = list[CorpusFile](), list[Place](), list[Place]()
    for typed in reading.corpus:
        if hub.is_data_set(typed, reading):
            found += _of_data_set(typed, reading)
            continue
        if reading.split or reading.subset:
            raise InputError(f"--split and --subset are for data sets of the datasets library, and {typed} is none.")
        roots += [fixed_folder(typed)] if window else []
        if window and PLACEHOLDER.search(typed):
            files = [
                file for each in window.paths(typed) for file in _expand(each, reading, outside, may_be_empty=True)
            ]
        else:
            files = _expand(typed, reading, outside)
        # Beside images a table is their manifest, and beside either a text is a note.
        rank = {IMAGES: 1, TEXTS: 2, _UNKNOWN: 3}
        first = min((rank.get(file.format, 0) for file in files), default=0)
        found += [file for file in files if rank.get(file.format, 0) == first]
        passed_over += [file.path for file in files if rank.get(file.format, 0) > first]
    if window and not found:
        raise NoData(f"The window {window} has no data: there is no file at {window.paths(reading.corpus[0])[0]}.")
    return _named(list({file.path.resolve(): file for file in found}.values()), roots), passed_over


def partitions(folder: Place) -> dict[str, str | None]:
    """The values that Hive's folder names, such as `date=2026-03-01`, give to every row below them."""
    pairs = (map(unquote, part.split("=", 1)) for part in folder.parts if "=" in part[1:])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _named(files: list[CorpusFile], roots: list[Place]) -> list[CorpusFile]:
    """A window's files are named from the patterns' fixed folders, so that a late file renames no other."""
    paths = tuple(file.path for file in files)
    if len({type(path) for path in paths}) > 1:
        raise InputError("The corpus mixes local files with files on S3. Give one kind.")
    root = _common(roots) if roots and all(any(map(path.is_relative_to, roots)) for path in paths) else None
    if single := next((file for file in files if file.format in (IMAGES, TEXTS)), None):
        if other := next((file for file in files if file.format != single.format), None):
            raise InputError(
                f"The corpus mixes {single.format}, such as {single.path}, with {other.path}. Give one kind."
            )
        root = root or _common([path.parent for path in paths])
        return [CorpusFile(root, root.resolve().name, single.format, paths)]
    if root:
        return [replace(file, name=file.path.relative_to(root).as_posix()) for file in files]
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [replace(file, name=Path(*file.path.parts[-depth:]).as_posix()) for file in files]


def _common(folders: list[Place]) -> Place:
    return type(folders[0])(os.path.commonpath(list(map(str, folders))))


def bare_path(path: PurePath) -> PurePath:
    """Without the endings of its format and compression."""
    return _unpacked(path).with_suffix("")


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def _format(name: str) -> str | None:
    return _FORMATS.get(_unpacked(Path(name)).suffix.lower())


def _is_one_text(path: Place) -> bool:
    """Spark's and Hadoop's parts hold a text a line."""
    return _format(path.name) == PLAIN and not path.name.startswith("part-")


def _of_data_set(typed: str, reading: Texts) -> list[CorpusFile]:
    paths, class_names = hub.data_files(typed, reading, lambda name: _format(name) not in (None, IMAGES))
    is_by_folder = len({path.parent for path in paths}) > 1 and all(map(_is_one_text, paths))
    asked = TEXTS if is_by_folder and reading.input_format == "auto" else reading.input_format
    formats = [_format(path.name) or _UNKNOWN if asked == "auto" else asked for path in paths]
    return [CorpusFile(path, "", each, class_names=class_names) for path, each in zip(paths, formats, strict=True)]


def _expand(typed: str, reading: Texts, outside: str | None, may_be_empty: bool = False) -> list[CorpusFile]:
    place, asked = place_of(typed), reading.input_format
    if place.is_file():
        if not (named := _format(place.name) if asked == "auto" else asked):
            raise InputError(f"The format of {typed} is unknown. {_READABLE}. {_OTHER_NAMES}")
        return [CorpusFile(place.absolute(), "", named)]
    if not (found := files_at(place)):
        if may_be_empty:
            return []
        if error := absence(typed, place):
            raise error
    if found and outside and not (found := [each for each in found if not is_inside(each, outside)]):
        raise InputError(f"The corpus {typed} lies inside the store. Give --store a folder of its own.")
    formats = {each: _format(each.name) for each in found}
    if asked == "auto":
        formats |= {each: TEXTS for each in formats if _is_one_text(each)}
    else:  # the files that are named as that format's, or if there are none, all
        wanted = PLAIN if asked in ("lines", TEXTS) else asked
        formats = dict.fromkeys([each for each in formats if formats[each] == wanted] or formats, asked)
    if not any(formats.values()):
        raise InputError(f"The corpus {typed} holds no file that can be read. {_READABLE}. {_OTHER_NAMES}")
    return [CorpusFile(each.absolute(), "", format or _UNKNOWN) for each, format in formats.items()]
