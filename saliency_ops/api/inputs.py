"""What a caller hands to `Explainer`: its texts, pairs or images as examples, and its targets as names of classes."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from PIL import Image

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.names import by_name
from saliency_ops.engine.model import Model
from saliency_ops.models.kinds import Kind
from saliency_ops.problems.base import Example
from saliency_ops.problems.pictures import open_image

_LONGEST_NAME = 200  # characters of a path in an error. A long text may have been passed in its place
_HOW_TO_SKIP = "skip_missing=True passes over it."


def rows_of(texts: Any) -> list[Any]:
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # iterating would give the columns' names
        raise InputError(f"Pass the texts themselves, such as one column, and not a {type(texts).__name__}.")
    return list(rows) if _is_several(rows := _plain(texts)) else [rows]


def index_of(column: object) -> Any:
    """A pandas Series' index, or None. A list has a method of that name."""
    return None if callable(index := getattr(column, "index", None)) else index


def encode(model: Model, rows: Sequence[Any], skip_missing: bool) -> dict[int, Example]:
    """By their places among the rows."""
    kept = {place: row for place, row in enumerate(rows) if not (skip_missing and _lacks_a_text(row))}
    if model.checkpoint.kind is Kind.IMAGES:
        return {place: _encode_image(model, place, row) for place, row in kept.items()}
    _check_texts(model, kept)
    examples = dict(zip(kept, model.problem.encode(list(kept.values())), strict=True))
    empty = [place for place, example in examples.items() if not example.has_content]
    if empty and not skip_missing:
        raise _empty(empty[0])
    return {place: example for place, example in examples.items() if example.has_content}


def target_names(target: Any, row_count: int, classes: Sequence[str]) -> list[str | None]:
    """For each row, the class to explain, or None for the likeliest."""
    if isinstance(target, Mapping | set) or hasattr(target, "columns"):
        raise InputError(f"target= takes a class, or a list with one for each text, and not a {type(target).__name__}.")
    if not _is_several(target := _plain(target)):
        return [_class_name(target, classes)] * row_count
    if len(targets := list(target)) != row_count:
        raise InputError(f"target= needs one class for each text: it has {len(targets):,}, for {row_count:,}.")
    return [_class_name(_plain(each), classes) for each in targets]


def _class_name(target: object, classes: Sequence[str]) -> str | None:
    if _is_missing(target):
        return None
    if not isinstance(target, Real):
        if name := by_name(str(target), classes):
            return name
        raise InputError(f"The model has no class {target!r}. {choices(str(target), classes)}")
    if target not in range(len(classes)):  # 1.0 is in it, as pandas makes floats of a column that has gaps
        raise InputError(f"The model has no class of index {target}. From 0, they are: {', '.join(classes)}.")
    name = classes[index := int(float(target))]
    if str(index) in classes and name != str(index):
        raise InputError(f"The target {index} could be the class '{index}' or the index of {name!r}. Pass a string.")
    return name


def _plain(value: Any) -> Any:
    """Python's own lists and scalars for those of NumPy, pandas, torch and Arrow."""
    convert = getattr(value, "to_pylist", None) or getattr(value, "tolist", None)
    return convert() if convert else value


def _is_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _is_pair(row: object) -> bool:
    return isinstance(row, tuple | list) and len(row) == 2


def _is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, Real) and math.isnan(cell))


def _lacks_a_text(row: Any) -> bool:
    return any(map(_is_missing, row if _is_pair(row) else [row]))


def _empty(place: int) -> InputError:
    return InputError(f"Text {place} is empty: it has no tokens to explain. {_HOW_TO_SKIP}")


def _check_texts(model: Model, rows: Mapping[int, Any]) -> None:
    singles = [place for place, row in rows.items() if not _is_pair(row)]
    if 0 < len(singles) < len(rows):
        advice = _HOW_TO_SKIP if _is_missing(rows[singles[0]]) else "Explain them apart."
        raise InputError(f"Text {singles[0]} is not a pair, though others are. {advice}")
    if singles and model.checkpoint.kind is Kind.ANSWERS:
        raise InputError(f"{model.checkpoint.name} answers questions: give it (question, context) pairs.")
    for place, row in rows.items():
        for text in [row] if singles else row:
            _check_text(place, text)


def _check_text(place: int, text: object) -> None:
    if not isinstance(text, str):
        advice = f" {_HOW_TO_SKIP}" if _is_missing(text) else ""
        raise InputError(f"Text {place} is {type(text).__name__}, not a string.{advice}")
    if not text.strip():
        raise _empty(place)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"Text {place} is not valid Unicode: {error.reason}.") from None


def _encode_image(model: Model, place: int, row: object) -> Example:
    if isinstance(row, tuple):
        raise InputError(f"{model.checkpoint.name} reads one image at a time, and takes no pair.")
    if not isinstance(row, str | bytes | os.PathLike | Image.Image):
        raise InputError(f"Image {place} is {type(row).__name__}, not a path, bytes or a Pillow image.")
    try:
        return model.problem.encode([open_image(row)])[0]
    except InputError as error:
        name = os.fspath(row) if isinstance(row, str | os.PathLike) else f"image {place}"
        raise InputError(f"{model.checkpoint.name} cannot read {name[:_LONGEST_NAME]}: {error}.") from error
