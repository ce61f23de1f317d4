"""The files that a folder or a pattern stands for, on a disk or on S3."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path, PurePath

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.s3 import S3Path, is_url
from saliency_ops.tasks.corpus import hub
from saliency_ops.tasks.settings.windows import PLACEHOLDER

Place = Path | S3Path
_NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e)(\.\w+)?$", re.IGNORECASE)  # bookkeeping, and Excel's locks
_WILDCARD = re.compile(r"[*?\[]")


def place_of(typed: str) -> Place:
    return S3Path.at(typed, "corpus") if is_url(typed) else Path(typed).expanduser()


def fixed_folder(typed: str) -> Place:
    """The deepest folder that holds all that the pattern can match, on any date."""
    place = place_of(PLACEHOLDER.sub("*", typed))
    fixed = type(place)(*takewhile(lambda part: not _WILDCARD.search(part), place.parts))
    if not (fixed.is_file() or fixed.is_dir()):
        raise InputError(f"The corpus {typed} cannot be read: {fixed} does not exist.")
    return (fixed.parent if fixed.is_file() else fixed).absolute()


def files_at(place: Place) -> list[Place]:
    """A folder that matches stands for all that is in it. A broken link is listed, so that it is reported."""
    if isinstance(place, S3Path):
        return sorted(_objects_at(place))
    matches = [place] if place.is_dir() else map(Path, glob.glob(str(place), recursive=True))  # noqa: PTH207
    found = {file for each in matches for file in (_below(each) if each.is_dir() else [each])}
    return sorted(each for each in found if (each.is_file() or not each.exists()) and not hub.is_bookkeeping(each))


def absence(typed: str, place: Place) -> InputError | None:
    """Why nothing is found, unless it is a folder."""
    if place.is_dir():
        return None
    if isinstance(place, Path) and place.exists():
        return InputError(f"The corpus {typed} is not a regular file.")
    hint = f" A data set on the Hub is {hub.PREFIX}{typed}." * bool(re.fullmatch(r"[\w-]+/[\w-]+", typed))
    return InputError(f"The corpus {typed} {'matches no file' if _WILDCARD.search(typed) else 'does not exist'}.{hint}")


def is_inside(place: Place, location: str) -> bool:
    return f"{place.resolve()}/".startswith(f"{location}/")


def _below(folder: Path) -> Iterator[Path]:
    seen = set()
    for root, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        seen.add(Path(root).resolve())
        folders[:] = [name for name in folders if _holds_data(name) and Path(root, name).resolve() not in seen]
        yield from (Path(root, name) for name in names if not _NOT_DATA.match(name))


def _holds_data(folder_name: str) -> bool:
    return not folder_name.startswith("." if "=" in folder_name else (".", "_"))


def _refuse(error: OSError) -> None:
    raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.")


def _objects_at(pattern: S3Path) -> Iterator[S3Path]:
    from fsspec.utils import glob_translate

    fixed = S3Path(*takewhile(lambda part: not _WILDCARD.search(part), pattern.parts))
    start = "" if fixed == pattern else _WILDCARD.split(pattern.parts[len(fixed.parts)])[0]
    matches = re.compile(glob_translate(str(pattern))).match
    for path, _ in fixed.below(start):
        if folder := next((each for each in reversed(path.parents) if matches(str(each))), None):
            if _is_data(path.relative_to(folder)):
                yield path
        elif matches(str(path)) and not any(part.startswith(".") for part in path.relative_to(fixed).parts):
            yield path


def _is_data(path: PurePath) -> bool:
    return all(map(_holds_data, path.parent.parts)) and not _NOT_DATA.match(path.name)
