"""Data sets of the Hugging Face datasets library: on the Hub, in a clone of one, or in a folder from `save_to_disk`.

The library finds a split's files. We read them, since its CSV loader makes 7 of `007` and a null of `NA`.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from saliency_ops.basics.errors import InputError, choices, first_line
from saliency_ops.tasks.corpus.formats.base import check_expansion
from saliency_ops.tasks.corpus.places import SAVED_DATA_SET, is_bookkeeping
from saliency_ops.tasks.settings import Texts

PREFIX = "hf://datasets/"
ClassNames = dict[str, dict[str, str]]  # by column, the name of each index


def is_data_set(typed: str, reading: Texts) -> bool:
    path = Path(typed).expanduser()
    card = path / "README.md"
    has_card = card.is_file() and re.match(rb"---\r?\n((?!---).*\n)*?(configs|dataset_info):", card.read_bytes())
    is_clone = path.is_dir() and bool(reading.split or reading.subset or has_card)
    return typed.startswith(PREFIX) or is_clone or any(is_bookkeeping(path / name) for name in SAVED_DATA_SET)


def data_files(typed: str, reading: Texts, can_read: Callable[[Path], bool]) -> tuple[list[Path], ClassNames]:
    """A split's files, downloaded if need be, and the names of its classes."""
    import datasets

    datasets.disable_progress_bars()
    datasets.config.USE_PARQUET_EXPORT = False  # or it asks a second server about the data set
    folder = Path(typed).expanduser()
    try:
        if any(is_bookkeeping(folder / name) for name in SAVED_DATA_SET):
            rows = datasets.load_from_disk(str(folder))
            if isinstance(rows, dict):
                rows = rows[_split(typed, reading.split, rows)]
            elif reading.split not in (None, str(rows.split)):
                raise InputError(f"{typed} holds a single set of rows. Leave out --split.")
            return _cached(rows)
        location = _on_the_hub(typed) if typed.startswith(PREFIX) else {"path": str(folder)}
        builder = datasets.load_dataset_builder(name=reading.subset, **location)
        listed = builder.config.data_files or {}
        split = _split(typed, reading.split, listed or builder.info.splits)
        if listed and all(can_read(Path(each)) or each.endswith(".zip") for each in listed[split]):
            downloaded = (manager := datasets.DownloadManager()).download([str(each) for each in listed[split]])
            paths = [path for each in downloaded for path in _unzipped(Path(each), manager, reading)]
            if paths and all(map(can_read, paths)):
                return paths, class_names(datasets.Features(builder.info.features or {}).to_dict())
        # Images and other forms, which the library turns into Arrow.
        return _cached(datasets.load_dataset(name=reading.subset, split=split, **location))
    except InputError:
        raise
    except Exception as error:  # datasets passes on the errors of several HTTP and file libraries
        if subsets := re.search(r"(?:available configs|Available): \[(.*)\]", str(error)):
            problem = f"has no subset {reading.subset!r}" if reading.subset else "has several subsets"
            raise InputError(f"{typed} {problem}. Choose one with --subset: {subsets[1]}.") from error
        hint = " Check its name and the connection; a private one needs HF_TOKEN." if typed.startswith(PREFIX) else ""
        raise InputError(f"The data set {typed} cannot be loaded: {first_line(error)[:300]}{hint}") from error


def _on_the_hub(typed: str) -> dict[str, str | None]:
    if not (found := re.fullmatch(r"([\w.-]+/[\w.-]+)(?:@([^/]+))?(?:/(.*))?", typed.removeprefix(PREFIX))):
        raise InputError(f"Write a data set as {PREFIX}OWNER/NAME, not {typed}.")
    if Path(found[1]).exists():
        raise InputError(f"The datasets library would read the folder {found[1]} for {typed}. Run this elsewhere.")
    return {"path": found[1], "revision": found[2], "data_files": found[3] or None}


def _unzipped(path: Path, manager: Any, reading: Texts) -> list[Path]:
    if path.suffix != ".zip":
        return [path]
    with ZipFile(path) as archive:
        check_expansion(path.name, path.stat().st_size, sum(each.file_size for each in archive.infolist()), reading)
    return sorted(map(Path, manager.iter_files(manager.extract(str(path)))))


def _split(typed: str, asked: str | None, splits: Iterable[Any]) -> str:
    names = [str(each) for each in splits]
    if asked is None and len(names) > 1:
        raise InputError(f"{typed} has several splits. Choose one with --split: {', '.join(names)}.")
    if asked is not None and asked not in names:
        raise InputError(f"{typed} has no split {asked!r}. {choices(asked, names)}")
    return asked or names[0]


def _cached(rows: Any) -> tuple[list[Path], ClassNames]:
    return [Path(each["filename"]) for each in rows.cache_files], class_names(rows.features.to_dict())


def class_names(features: dict[str, Any]) -> ClassNames:
    """From the JSON in which the library describes its columns."""
    described = {column: each.get("feature", each) for column, each in features.items() if isinstance(each, dict)}
    names = {column: each["names"] for column, each in described.items() if isinstance(each, dict) and "names" in each}
    return {column: {str(index): str(name) for index, name in enumerate(each)} for column, each in names.items()}
