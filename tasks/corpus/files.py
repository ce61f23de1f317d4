"""Which files a corpus is, and the format that each one's name gives it."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus import hub
from saliency_ops.tasks.corpus.formats.base import CorpusFile
from saliency_ops.tasks.corpus.formats.conll import is_conll
from saliency_ops.tasks.corpus.formats.plain import is_fasttext
from saliency_ops.tasks.corpus.formats.registry import BY_ENDING, IMAGES, PLAIN, TEXTS, check_format
from saliency_ops.tasks.corpus.places import Place, files_at, fixed_folder, place_of
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import NoData, Reading, Window
from saliency_ops.tasks.settings.windows import PLACEHOLDER
from saliency_ops.tasks.store.marks import COMPRESSED, unpacked

_UNKNOWN = ""
_RANKS = {IMAGES: 1, TEXTS: 2, _UNKNOWN: 3}  # tables come first: beside images a table is their manifest
_READABLE = (
    f"These can be read: {', '.join(BY_ENDING)}; the text formats also as .gz, .bz2 or .zst. If it has one of those"
    " formats under another name, say which with --input-format."
)


def find_files(
    reading: Reading, outside: str | None, window: Window | None, start: Path = Path()
) -> tuple[list[CorpusFile], list[str]]:
    """Each file once, in the order given, and notices. Folders and patterns never reach into `outside`, the store."""
    if not reading.corpus:
        raise InputError("Name the corpus: one or more files, folders or glob patterns.")
    check_format(reading.input_format)
    found, others, roots = list[CorpusFile](), list[Place](), list[Place]()
    for typed in reading.corpus:
        located = typed if start == Path() or "://" in typed else str(start / Path(typed).expanduser())
        if hub.is_data_set(located, reading):
            found += _of_data_set(located, reading)
            continue
        if reading.split or reading.subset:
            raise InputError(f"--split and --subset are for data sets of the datasets library, and {typed} is none.")
        roots += [fixed_folder(typed, start)] if window else []
        paths = window.paths(typed) if window and PLACEHOLDER.search(typed) else [typed]
        files = [file for each in paths for file in _expand(each, start, reading, outside, may_be_empty=each != typed)]
        first = min((_RANKS.get(file.format, 0) for file in files), default=0)
        found += [file for file in files if _RANKS.get(file.format, 0) == first]
        others += [file.path for file in files if _RANKS.get(file.format, 0) > first]
    if window and not found:
        raise NoData(f"The window {window} has no data: there is no file at {window.paths(reading.corpus[0])[0]}.")
    found = _named(list(dict(zip(_real(file.path for file in found), found, strict=True)).values()), roots)
    if not others:
        return found, []
    unread = f"{counted(len(others), 'file')} of another kind than {found[0].name}, such as {others[0].name},"
    return found, [f"{unread} will not be read. A quoted pattern picks others, as in 'FOLDER/**/*{others[0].suffix}'."]


def _expand(typed: str, start: Path, reading: Reading, outside: str | None, may_be_empty: bool) -> list[CorpusFile]:
    place = pattern = place_of(typed)
    if isinstance(place, Path):
        place, pattern = start / place, Path(glob.escape(str(start))) / place
    asked = reading.input_format
    if place.is_file():
        if not (named := _format(place) if asked == "auto" else asked):
            raise InputError(f"The format of {typed} is unknown. {_READABLE}")
        return [CorpusFile(place.absolute(), named, reading)]
    if not (found := files_at(place if place == pattern or place.is_dir() else pattern)) and may_be_empty:
        return []
    if not (found or place.is_dir()):
        fault = "matches no file" if re.search(r"[*?\[]", typed) else "does not exist"
        fault = "is not a regular file" if isinstance(place, Path) and place.exists() else fault
        hint = f" A data set on the Hub is {hub.PREFIX}{typed}." if re.fullmatch(r"[\w-]+/[\w-]+", typed) else ""
        raise InputError(f"The corpus {typed} {fault}.{hint}")
    inside = {
        each for each, real in zip(found, _real(found), strict=True) if outside and f"{real}/".startswith(f"{outside}/")
    }
    if inside and not (found := [each for each in found if each not in inside]):
        raise InputError(f"The corpus {typed} lies inside the store. Give --store a folder of its own.")
    if asked == "auto":
        formats = {each: TEXTS if _is_one_text(each) else _format(each) for each in found}
        texts = [each for each in formats if formats[each] == TEXTS]
        if texts and is_fasttext(CorpusFile(texts[0], PLAIN, reading)):
            formats |= dict.fromkeys(texts, "lines")
        elif texts and is_conll(CorpusFile(texts[0], PLAIN, reading)):
            formats |= dict.fromkeys(texts, "conll")
    else:  # the files that are named as that format's, rotated logs too, or if there are none, all
        wanted = PLAIN if asked in ("lines", TEXTS) else asked
        formats = dict.fromkeys(
            [each for each in found if _format(Path(unpacked(each.name))) == wanted] or found, asked
        )
    if not any(formats.values()):
        raise InputError(f"The corpus {typed} holds no file that can be read. {_READABLE}")
    return [CorpusFile(each.absolute(), format, reading) for each, format in formats.items()]


def _real(paths: Iterable[Place]) -> Iterator[str]:
    """Where the files lie, past any links. Each folder is looked up once."""
    real_folder = cache(os.path.realpath)
    for path in paths:
        if isinstance(path, Path) and not path.is_symlink():
            yield f"{real_folder(str(path.parent)).rstrip('/')}/{path.name}"
        else:
            yield str(path.resolve())


def _of_data_set(typed: str, reading: Reading) -> list[CorpusFile]:
    paths, class_names = hub.data_files(typed, reading, lambda path: _format(path) not in (_UNKNOWN, IMAGES))
    asked = None if reading.input_format == "auto" else reading.input_format
    if not asked and len({path.parent for path in paths}) > 1 and all(map(_is_one_text, paths)):
        asked = TEXTS
    return [CorpusFile(path, asked or _format(path), reading, class_names=class_names or None) for path in paths]


def _named(files: list[CorpusFile], roots: list[Place]) -> list[CorpusFile]:
    """A window's files are named from the patterns' fixed folders, so that a late file renames no other."""
    paths = tuple(file.path for file in files)
    if len({type(path) for path in paths}) > 1:
        raise InputError("The corpus mixes local files with files in a bucket. Give one kind.")
    root = _common(roots) if roots and all(any(map(path.is_relative_to, roots)) for path in paths) else None
    if one := next((file for file in files if file.format in (IMAGES, TEXTS)), None):
        if other := next((file for file in files if file.format != one.format), None):
            raise InputError(f"The corpus mixes {one.format}, such as {one.path}, with {other.path}. Give one kind.")
        root = root or _common([path.parent for path in paths])
        return [replace(one, path=root, name=root.resolve().name, members=paths, class_names=None)]
    if root:
        return [replace(file, name=file.path.relative_to(root).as_posix()) for file in files]
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [replace(file, name=PurePath(*file.path.parts[-depth:]).as_posix()) for file in files]


def _common(folders: list[Place]) -> Place:
    return type(folders[0])(os.path.commonpath(list(map(str, folders))))


def twin_notices(files: list[CorpusFile]) -> list[str]:
    seen = dict[PurePath, CorpusFile]()
    for file in files:
        if (first := seen.setdefault(_unpacked(file.path).with_suffix(""), file)) is not file:
            return [f"Reading both {first.name} and {file.name}. If one is a copy, its rows count twice."]
    return []


def _unpacked(path: PurePath) -> PurePath:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def _format(path: PurePath) -> str:
    return BY_ENDING.get(_unpacked(path).suffix.lower(), _UNKNOWN)


def _is_one_text(path: Place) -> bool:
    """A .txt file among others is one text, but Spark's and Hadoop's parts hold a text a line."""
    return _format(path) == PLAIN and not path.name.startswith("part-")
