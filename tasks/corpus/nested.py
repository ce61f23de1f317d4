"""Fields inside objects and lists, named by dotted paths such as `review.body` or `messages.0.content`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from saliency_ops.tasks.corpus.records import Record

_MOST_LISTED_DEPTH, _MOST_LISTED_KEYS = 4, 100


def lookup(values: Mapping[str, Any], path: str) -> Any:
    """A key that is spelled like the path comes first. None where there is no such field."""
    if path in values or "." not in path:
        return values.get(path)
    for key, value in values.items():
        if (
            isinstance(key, str)
            and path.startswith(f"{key}.")
            and (found := _inside(value, path[len(key) + 1 :])) is not None
        ):
            return found
    return None


def _inside(value: Any, path: str) -> Any:
    if isinstance(value, dict):
        return lookup(value, path)
    if not isinstance(value, list):
        return None
    first, _, rest = path.partition(".")
    if not (first.isdecimal() and int(first) < len(value)):
        return None
    return _inside(value[int(first)], rest) if rest else value[int(first)]


def field_names(records: Iterable[Record], asked: Collection[str]) -> list[str]:
    """The records' keys, the paths into their objects, and any deeper path that was asked for and is there."""
    names = dict[str, None]()
    for record in records:
        names.update(dict.fromkeys(_paths(record.values, "", _MOST_LISTED_DEPTH)))
        names.update({path: None for path in asked if path not in names and lookup(record.values, path) is not None})
    return list(names)


def _paths(values: Mapping[str, Any], prefix: str, depth: int) -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if depth and isinstance(value, dict) and len(value) <= _MOST_LISTED_KEYS:
            yield from _paths(value, f"{prefix}{key}.", depth - 1)


def roots(paths: Collection[str], columns: Iterable[str]) -> list[str]:
    """The columns that hold these fields."""
    return [name for name in dict.fromkeys(columns) if any(f"{path}.".startswith(f"{name}.") for path in paths)]
