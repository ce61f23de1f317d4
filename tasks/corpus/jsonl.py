"""JSON: a row a line, an array of rows, rows that spread over lines, or one object that holds the rows."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.jsonstream import DECODER, BadValueError, JsonStream, TooLongError
from saliency_ops.tasks.corpus.limits import deep_nesting, is_too_deep, long_line
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.corpus.streams import TextFile

_LINES, _ARRAY, _SPREAD, _WRAPPED, _KEYED = "a row a line", "an array", "objects", "a list in an object", "by key"
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")
_LIST_OF_LISTS = re.compile(r"\[\s*\[")
_LIST_OF_VALUES = re.compile(r'\[\s*["\d-]')
_LOOK_AHEAD = 1000


class JsonReader(Reader):
    def __init__(self, source: TextFile, text_names: Collection[str], key: str | None) -> None:
        super().__init__()
        self._source, self._text_names, self._key = source, text_names, key
        with source.text() as text:
            self._layout = _WRAPPED if key else self._find_layout(JsonStream(text, source.limits))
        self.form["layout"] = f"the list under {self._key}" if self._key else self._layout

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        if self._layout == _LINES:
            yield from self._lines()
            return
        with self._source.text() as text:
            stream = JsonStream(text, self._source.limits)
            try:
                yield from {_WRAPPED: self._wrapped, _KEYED: self._keyed}.get(self._layout, self._values)(stream)
            except BadValueError as error:
                name = self._source.file.name
                raise InputError(f"{name} cannot be read from line {stream.line} on: {error}.") from None

    def _find_layout(self, stream: JsonStream) -> str:
        start, line, may_be_one = stream.peek(_LOOK_AHEAD), stream.line, self._source.file.format == "json"
        if start.startswith("[") and not _LIST_OF_VALUES.match(start):
            self.has_names = not _LIST_OF_LISTS.match(start)
            return _ARRAY
        if not start.startswith(("{", "[")):
            return _LINES
        is_spread = start.splitlines()[0].strip() == "{"
        try:
            first = stream.value()
        except BadValueError as error:
            if start.startswith("["):
                return _ARRAY
            is_one = isinstance(error, TooLongError) or (is_spread and _LIST_OF_OBJECTS.search(start))
            return _WRAPPED if may_be_one and is_one else _SPREAD if is_spread else _LINES
        is_spread = stream.line > line or (bool(stream.peek()) and stream.line == line and "\r" not in start)
        if isinstance(first, list):
            self.has_names = is_spread or not stream.peek()
            return _ARRAY if self.has_names else _LINES
        found = self._layout_of_one(first) if may_be_one and not stream.peek() else None
        return found or (_SPREAD if is_spread else _LINES)

    def _layout_of_one(self, whole: dict[str, Any]) -> str | None:
        """A file with one object: None if that is itself a row."""
        lists = {key: each for key, each in whole.items() if isinstance(each, list) and each}
        texts = [value for key, value in whole.items() if fold(key) in self._text_names]
        if any(isinstance(each[0], dict) for each in lists.values()):
            return _WRAPPED
        is_series = all(key.isdecimal() for key in whole)
        if lists.keys() >= {"columns", "data"} or is_series or set(map(type, whole.values())) == {dict}:
            return _KEYED if whole else None
        are_columns = len(set(map(len, lists.values()))) == 1 and not all(type(v[0]) is list for v in lists.values())
        if len(lists) == len(whole) and (texts or are_columns):
            return _KEYED
        if len(lists) > 1 and not texts:
            raise InputError(
                f"{self._source.file.name} has lists under {', '.join(lists)}. Choose one with --json-key."
            )
        if len(lists) == 1 and not texts:
            (self._key,) = lists
        return _WRAPPED if self._key else None

    def _lines(self) -> Iterator[Record]:
        for number, line in enumerate(self._source.lines(), 1):
            place = f"line {number}"
            if line is None:
                yield Record(place, fault=long_line(self._source.limits))
            # Files that were joined with cat keep each one's byte-order mark.
            elif line := line.removeprefix("\ufeff").strip():
                try:
                    yield self._record(place, DECODER.decode(line.removesuffix(",")), len(line))
                except RecursionError:
                    yield Record(place, fault=deep_nesting(self._source.limits))
                except ValueError as error:
                    yield Record(place, fault=f"not valid JSON ({getattr(error, 'msg', error)})")

    def _values(self, stream: JsonStream) -> Iterator[Record]:
        while start := stream.peek():
            yield from self._array(stream) if start == "[" else [self._item(stream)]
            stream.skip(stream.peek() == ",")

    def _array(self, stream: JsonStream) -> Iterator[Record]:
        stream.skip()
        has_failed = False
        while (start := stream.peek()) not in ("]", ""):
            yield (record := self._item(stream))
            has_failed = bool(record.fault)
            stream.skip(stream.peek() == ",")
        if not (start or has_failed):
            yield Record(f"line {stream.line}", fault="the file ends before its array does")
        stream.skip(len(start))

    def _item(self, stream: JsonStream) -> Record:
        place = f"line {stream.line}"
        try:
            return self._record(place, stream.value(), stream.last_size)
        except BadValueError as error:
            if not stream.resume():
                raise
            return Record(place, fault=str(error))

    def _wrapped(self, stream: JsonStream) -> Iterator[Record]:
        name, paths, found = self._source.file.name, list[str](), None
        for path in self._lists(stream, "", paths):
            if found is not None:
                raise InputError(f"{name} has lists under {found!r} and {path!r}. Choose one with --json-key.")
            found, self.has_names = path, not _LIST_OF_LISTS.match(stream.peek(_LOOK_AHEAD))
            yield from self._array(stream)
            if not stream.peek():
                return
        if self._key and found is None:
            raise InputError(f"{name} has no list under {self._key!r} for --json-key. {choices(self._key, paths)}")
        if found is None or stream.peek():
            raise InputError(
                f"{name} is not one list of rows, and its first object is damaged or past --max-line-size."
            )

    def _lists(self, stream: JsonStream, prefix: str, seen: list[str]) -> Iterator[str]:
        """Stops before each list of rows in this object, and passes over all else."""
        for path in (prefix + key for key in (stream.keys() if stream.peek() == "{" else [])):
            start = stream.peek(_LOOK_AHEAD)
            if start.startswith("["):
                seen.append(path)
                if path == self._key if self._key else _LIST_OF_OBJECTS.match(start):
                    yield path
                    continue
                for _ in self._array(stream):
                    pass
            elif start.startswith("{") and (self._key or "").startswith(f"{path}."):
                yield from self._lists(stream, f"{path}.", seen)
            else:
                stream.value()

    def _keyed(self, stream: JsonStream) -> Iterator[Record]:
        """As pandas writes a table: by column, by row, or split into names and values."""
        whole = stream.value()
        inner = {key: dict(enumerate(each)) if isinstance(each, list) else each for key, each in whole.items()}
        if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
            names = list(map(str, whole["columns"]))
            rows = {
                key: dict(zip(names, each, strict=False)) if isinstance(each, list) else each
                for key, each in inner["data"].items()
            }
        elif all(isinstance(each, dict) for each in inner.values()) and self._are_columns(inner):
            ids = dict.fromkeys(key for column in inner.values() for key in column)
            rows = {each: {name: column.get(each) for name, column in inner.items()} for each in ids}
        else:
            rows = {key: {"id": key} | each if isinstance(each, dict) else each for key, each in whole.items()}
        for key, values in rows.items():
            yield self._record(f"key {key}", values, 0)

    def _are_columns(self, inner: dict[str, dict[Any, Any]]) -> bool:
        first = next(iter(inner.values()))
        return any(fold(key) in self._text_names for key in inner) or all(str(key).isdecimal() for key in first)

    def _record(self, place: str, parsed: Any, size: int) -> Record:
        limits = self._source.limits
        if isinstance(parsed, str):
            parsed = {"text": parsed}
        elif isinstance(parsed, list) and not self.has_names:
            parsed = {str(number): each for number, each in enumerate(parsed, 1)}
        if not isinstance(parsed, dict):
            return Record(place, fault="not a JSON object")
        if is_too_deep(parsed, limits):
            return Record(place, fault=deep_nesting(limits))
        return Record(place, parsed, size=size)
