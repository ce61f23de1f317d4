"""Data sets of the Hugging Face datasets library: on the Hub, in a clone of one, or in a folder from `save_to_disk`.

The library finds a split's files. We read them, since its CSV loader makes 7 of `007` and a null of `NA`.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from saliency_ops.basics.errors import InputError, choices, first_line
from saliency_ops.tasks.corpus.limits import check_expansion
from saliency_ops.tasks.settings import Texts

PREFIX = "hf://datasets/"
_SAVED = ("dataset_dict.json", "state.json")


def is_data_set(typed: str, reading: Texts) -> bool:
    path = Path(typed).expanduser()
    card = path / "README.md"
    has_card = card.is_file() and re.match(rb"---\r?\n((?!---).*\n)*?(configs|dataset_info):", card.read_bytes())
    is_clone = path.is_dir() and bool(reading.split or reading.subset or has_card)
    return typed.startswith(PREFIX) or is_clone or any(is_bookkeeping(path / name) for name in _SAVED)


def is_bookkeeping(path: Path) -> bool:
    """What `save_to_disk` writes beside its rows, and what `Dataset.map` later caches there."""
    if path.match("cache-*.arrow"):
        return path.with_name("state.json").exists()
    is_named = path.name in (*_SAVED, "dataset_info.json") and path.exists()
    return is_named and any(path.parent.rglob("data-*.arrow"))


def data_files(
    typed: str, reading: Texts, can_read: Callable[[str], bool]
) -> tuple[list[Path], dict[str, dict[str, str]]]:
    """A split's files, downloaded if need be, and by column the names of its classes."""
    import datasets

    datasets.disable_progress_bars()
    datasets.config.USE_PARQUET_EXPORT = False  # or it asks a second server about the data set
    folder = Path(typed).expanduser()
    try:
        if any(is_bookkeeping(folder / name) for name in _SAVED):
            rows = datasets.load_from_disk(str(folder))
            if isinstance(rows, dict):
                rows = rows[_split(typed, reading.split, rows)]
            elif reading.split not in (None, str(rows.split)):
                raise InputError(f"{typed} holds a single set of rows. Leave out --split.")
            return _cached(rows), _class_names(rows.features)
        location = _on_the_hub(typed) if typed.startswith(PREFIX) else {"path": str(folder)}
        builder = datasets.load_dataset_builder(name=reading.subset, **location)
        listed = builder.config.data_files or {}
        split = _split(typed, reading.split, listed or builder.info.splits)
        if listed and all(can_read(each) or each.endswith(".zip") for each in listed[split]):
            downloaded = datasets.DownloadManager().download([str(each) for each in listed[split]])
            paths = [path for each in downloaded for path in _unzipped(Path(each), reading)]
            if paths and all(can_read(path.name) for path in paths):
                return paths, _class_names(builder.info.features or {})
        # Images and other forms, which the library turns into Arrow.
        rows = datasets.load_dataset(name=reading.subset, split=split, **location)
        return _cached(rows), _class_names(rows.features)
    except InputError:
        raise
    except Exception as error:  # datasets passes on the errors of several HTTP and file libraries
        if subsets := re.search(r"(?:available configs|Available): \[(.*)\]", str(error)):
            problem = f"has no subset {reading.subset!r}" if reading.subset else "has several subsets"
            raise InputError(f"{typed} {problem}. Choose one with --subset: {subsets[1]}.") from error
        raise InputError(
            f"The data set {typed} cannot be loaded: {first_line(error)[:300]}"
            + " Check its name and the connection; a private one needs HF_TOKEN." * typed.startswith(PREFIX)
        ) from error


def _on_the_hub(typed: str) -> dict[str, str | None]:
    if not (found := re.fullmatch(r"([\w.-]+/[\w.-]+)(?:@([^/]+))?(?:/(.*))?", typed.removeprefix(PREFIX))):
        raise InputError(f"Write a data set as {PREFIX}OWNER/NAME, not {typed}.")
    if Path(found[1]).exists():
        raise InputError(f"The datasets library would read the folder {found[1]} for {typed}. Run this elsewhere.")
    return {"path": found[1], "revision": found[2], "data_files": found[3] or None}


def _unzipped(path: Path, reading: Texts) -> list[Path]:
    if path.suffix != ".zip":
        return [path]
    import datasets

    with ZipFile(path) as archive:
        check_expansion(path.name, path.stat().st_size, sum(each.file_size for each in archive.infolist()), reading)
    manager = datasets.DownloadManager()
    return sorted(map(Path, manager.iter_files(manager.extract(str(path)))))


def _split(typed: str, asked: str | None, splits: Iterable[Any]) -> str:
    names = [str(each) for each in splits]
    if asked is None and len(names) > 1:
        raise InputError(f"{typed} has several splits. Choose one with --split: {', '.join(names)}.")
    if asked is not None and asked not in names:
        raise InputError(f"{typed} has no split {asked!r}. {choices(asked, names)}")
    return asked or names[0]


def _cached(rows: Any) -> list[Path]:
    return [Path(each["filename"]) for each in rows.cache_files]


def _class_names(features: dict[str, Any]) -> dict[str, dict[str, str]]:
    names = {column: getattr(getattr(each, "feature", each), "names", None) for column, each in features.items()}
    return {column: {str(index): name for index, name in enumerate(each)} for column, each in names.items() if each}
