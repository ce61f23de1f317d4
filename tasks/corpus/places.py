"""The files that a folder or a pattern stands for, on a disk or in a bucket."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from saliency_ops.basics.buckets import BucketPath, is_url
from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.settings.windows import PLACEHOLDER

Place = Path | BucketPath
SAVED_DATA_SET = ("dataset_dict.json", "state.json")  # the files that mark a folder from `save_to_disk`
_NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e)(\.\w+)?$", re.IGNORECASE)  # bookkeeping, and Excel's locks
_NOT_READ = re.compile(r"\.|_[^=]*$")  # folders such as .git and _temporary, but not the partition _day=1
_WILDCARD = re.compile(r"[*?\[]")


def place_of(typed: str) -> Place:
    return BucketPath.at(typed, "corpus") if is_url(typed) else Path(typed).expanduser()


def fixed_folder(typed: str, start: Path = Path()) -> Place:
    """The deepest folder that holds all that the pattern can match, on any date."""
    place = place_of(PLACEHOLDER.sub("*", typed))
    fixed = type(place)(*takewhile(lambda part: not _WILDCARD.search(part), place.parts))
    fixed = start / fixed if isinstance(fixed, Path) else fixed
    if not (fixed.is_file() or fixed.is_dir()):
        raise InputError(f"The corpus {typed} cannot be read: {fixed} does not exist.")
    return (fixed.parent if fixed.is_file() else fixed).absolute()


def files_at(place: Place) -> list[Place]:
    """A folder that matches stands for all that is in it. A broken link is listed, so that it is reported."""
    if isinstance(place, BucketPath):
        return sorted(_objects_at(place))
    matches = [place] if place.is_dir() else map(Path, glob.glob(str(place), recursive=True))  # noqa: PTH207
    found = {file for each in matches for file in (_below(each) if each.is_dir() else [each])}
    return sorted(each for each in found if (each.is_file() or not each.exists()) and not is_bookkeeping(each))


def is_bookkeeping(path: Path) -> bool:
    """What `save_to_disk` writes beside its rows, and what `Dataset.map` later caches there."""
    if path.match("cache-*.arrow"):
        return path.with_name("state.json").exists()
    is_named = path.name in (*SAVED_DATA_SET, "dataset_info.json") and path.exists()
    return is_named and any(path.parent.rglob("data-*.arrow"))


def partitions(folder: Place) -> dict[str, str | None]:
    """The values that Hive's folder names, such as `date=2026-03-01`, give to every row below them."""
    pairs = (map(unquote, part.split("=", 1)) for part in folder.parts if "=" in part[1:])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _below(folder: Path) -> Iterator[Path]:
    seen = set()
    for root, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = [name for name in folders if not _NOT_READ.match(name) and Path(root, name).resolve() not in seen]
        yield from (Path(root, name) for name in names if not _NOT_DATA.match(name))


def _refuse(error: OSError) -> None:
    raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.")


def _objects_at(pattern: BucketPath) -> Iterator[BucketPath]:
    from fsspec.utils import glob_translate

    fixed = BucketPath(*takewhile(lambda part: not _WILDCARD.search(part), pattern.parts))
    start = "" if fixed == pattern else _WILDCARD.split(pattern.parts[len(fixed.parts)])[0]
    matches = re.compile(glob_translate(str(pattern))).match
    for path, _ in fixed.below(start):
        if folder := next((each for each in reversed(path.parents) if matches(str(each))), None):
            if not (any(map(_NOT_READ.match, path.parent.relative_to(folder).parts)) or _NOT_DATA.match(path.name)):
                yield path
        elif matches(str(path)) and not any(part.startswith(".") for part in path.relative_to(fixed).parts):
            yield path
