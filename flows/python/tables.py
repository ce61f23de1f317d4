"""Rows in memory as an Arrow table: a frame, a data set, a dict of columns, or a list."""

import io
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd  # type: ignore[import-untyped]
import pyarrow as pa
from PIL import Image

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.flows.python.options import column_name
from saliency_ops.tasks.corpus.records import as_text

_TAKEN = "a DataFrame, a Dataset, an Arrow table, a list of texts, pairs or dicts, or a path"
_TEXT, _PAIR, _DICT, _IMAGE = "a text", "a pair", "a dict", "an image"


def as_table(rows: Any, split: str | None, id_column: str | None) -> pa.Table:
    datasets = sys.modules.get("datasets")  # whoever has a data set has imported it
    if datasets and isinstance(rows, datasets.IterableDataset | datasets.IterableDatasetDict):
        raise InputError("A streamed data set may have no end. Take its rows first, as in list(rows.take(10_000)).")
    if datasets and isinstance(rows, datasets.DatasetDict):
        rows = rows[_chosen(split, list(map(str, rows)))]
    elif split:
        raise InputError(f"split= is for a DatasetDict, and this is a {type(rows).__name__}.")
    if datasets and isinstance(rows, datasets.Dataset):
        # Not `rows.data`, which knows nothing of `select` and `shuffle`. The metadata has the names of the classes.
        table = rows.with_format("arrow")[:].combine_chunks()
        return _table(zip(table.column_names, table.columns, strict=True), rows.features.arrow_schema.metadata)
    if isinstance(rows, pd.Series):
        rows = rows.to_frame("text" if rows.name is None else rows.name)
    if isinstance(rows, pd.DataFrame):
        return _table(_of_frame(rows, id_column))
    if hasattr(rows, "__arrow_c_stream__") and (hasattr(rows, "schema") or hasattr(rows, "columns")):
        table = pa.table(rows)
        return _table(zip(table.column_names, table.columns, strict=True), table.schema.metadata)
    if isinstance(rows, Mapping):
        return _table(rows.items())
    if not isinstance(rows, Iterable) or isinstance(rows, bytes | set) or hasattr(rows, "columns"):
        raise InputError(f"The corpus must be {_TAKEN}, not {type(rows).__name__}.")
    convert = getattr(rows, "to_pylist", None) or getattr(rows, "tolist", None)
    return _table(_of_list(convert() if convert else list(rows)).items())


def _chosen(split: str | None, names: list[str]) -> str:
    if split is None and len(names) != 1:
        raise InputError(f"The data set has several splits. Choose one with split=: {', '.join(names)}.")
    if split is not None and split not in names:
        raise InputError(f"The data set has no split {split!r}. {choices(split, names)}")
    return split or names[0]


def _of_frame(frame: Any, id_column: str | None) -> list[tuple[Any, Any]]:
    """Its columns, and each level of its index that has a name. An index with none is `index`, as in pandas."""
    names, taken = list(frame.index.names), set(map(column_name, frame.columns))
    names = ["index"] if names == [None] and id_column == "index" else names
    levels = [(name, frame.index.get_level_values(level)) for level, name in enumerate(names) if name is not None]
    return [*frame.items(), *((name, level) for name, level in levels if column_name(name) not in taken)]


def _of_list(rows: list[Any]) -> dict[Any, list[Any]]:
    rows = [None if _is_missing(row) else row for row in rows]
    present = {place: row for place, row in enumerate(rows) if row is not None}
    kinds = {_kind(place, row): place for place, row in reversed(present.items())}
    if len(kinds) > 1:
        found = " and ".join(f"item {kinds[kind]} is {kind}" for kind in sorted(kinds, key=kinds.__getitem__))
        raise InputError(f"The list's items must be of one kind, but {found}.")
    if _DICT in kinds:
        names = dict.fromkeys(name for row in present.values() for name in row)
        return {name: [(row or {}).get(name) for row in rows] for name in names}
    if _PAIR in kinds:
        return {name: [row[side] if row else None for row in rows] for side, name in enumerate(["text", "text_pair"])}
    return {"image" if _IMAGE in kinds else "text": rows}


def _kind(place: int, row: object) -> str:
    if isinstance(row, tuple | list):
        if len(row) == 2 and all(isinstance(each, str) or _is_missing(each) for each in row):
            return _PAIR
        raise InputError(f'Item {place} is not a pair of texts. Name its fields, as in {{"text": ..., "label": ...}}.')
    return _DICT if isinstance(row, Mapping) else _IMAGE if isinstance(row, bytes | Image.Image) else _TEXT


def _is_missing(cell: object) -> bool:
    return bool(pd.api.types.is_scalar(cell) and pd.isna(cell))


def _table(columns: Iterable[tuple[Any, Any]], metadata: Any = None) -> pa.Table:
    named = [(column_name(name), cells) for name, cells in columns]
    for name, count in Counter(name for name, _ in named).items():
        if count > 1:
            raise InputError(f"The corpus has {count} columns named {name!r}. Rename or drop all but one.")
    arrays = {name: _array(name, cells) for name, cells in named}
    if len(set(map(len, arrays.values()))) > 1:
        raise InputError("The corpus's columns differ in length.")
    if not (table := pa.table(arrays, metadata=metadata)).num_rows:
        raise InputError("The corpus has no rows.")
    return table


def _array(name: str, cells: Any) -> Any:
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        raise InputError(f"A dict must hold whole columns, and {name!r} is a single value. Put one row in a list.")
    try:
        array = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):
        return pa.array([_spelled(cell) for cell in cells])
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas."):  # a period or an interval
        return pa.array([_spelled(cell) for cell in (cells.to_pandas() if array is cells else cells)])
    return array.cast(kind)


def _spelled(cell: Any) -> str | bytes | None:
    """For a column of several types: each cell as a file would have it."""
    if _is_missing(cell):
        return None
    if isinstance(cell, Image.Image):
        cell.convert("RGB" if cell.mode == "CMYK" else cell.mode).save(file := io.BytesIO(), "PNG")
        return file.getvalue()
    if isinstance(cell, bytes):
        return cell
    text = as_text(cell) or ""
    encoded = text.encode(errors="surrogatepass")
    return text if encoded.decode(errors="replace") == text else encoded  # the reader then says what is wrong with it
