"""JSON: a row a line, an array of rows, rows that spread over lines, or one object that holds the rows."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from saliency_ops.errors import InputError, choices
from saliency_ops.names import fold
from saliency_ops.tasks.corpus.jsonstream import DECODER, BadValueError, JsonStream, TooLongError
from saliency_ops.tasks.corpus.limits import deep_nesting, is_too_deep, long_line
from saliency_ops.tasks.corpus.records import Reader, Record
from saliency_ops.tasks.corpus.streams import TextFile

_LINES, _ARRAY, _SPREAD, _WRAPPED, _KEYED = "a row a line", "an array", "objects", "a list in an object", "by key"
_ARRAY_OF_ROWS = re.compile(r'\[\s*[{"\]]')
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")
_LOOK_AHEAD = 1000


class JsonReader(Reader):
    def __init__(self, source: TextFile, text_names: Collection[str], key: str | None) -> None:
        super().__init__()
        self._source, self._text_names, self._key = source, text_names, key
        self._layout = _WRAPPED if key else self._find_layout()
        self.form["layout"] = f"the list under {key}" if key else self._layout

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        if self._layout == _LINES:
            yield from self._lines()
            return
        with self._source.text() as text:
            stream = JsonStream(text, self._source.limits)
            try:
                yield from {_WRAPPED: self._wrapped, _KEYED: self._keyed}.get(self._layout, self._values)(stream)
            except BadValueError as error:
                raise InputError(
                    f"{self._source.file.name} cannot be read from line {stream.line} on: {error}."
                ) from None

    def _find_layout(self) -> str:
        with self._source.text() as text:
            stream = JsonStream(text, self._source.limits)
            start, line = stream.peek(_LOOK_AHEAD), stream.line
            if _ARRAY_OF_ROWS.match(start):
                return _ARRAY
            if not start.startswith("{"):
                return _LINES
            layout = _SPREAD if start.splitlines()[0].strip() == "{" else _LINES
            try:
                first = stream.value()
            except TooLongError:
                return _WRAPPED if self._source.file.format == "json" else layout
            except BadValueError:
                return layout
            layout = (
                _SPREAD
                if stream.line > line or (stream.peek() and stream.line == line and "\r" not in start)
                else _LINES
            )
            return layout if stream.peek() else self._layout_of_one(first) or layout

    def _layout_of_one(self, whole: dict[str, Any]) -> str | None:
        """A file with one object: None if that is itself a row."""
        texts = [value for key, value in whole.items() if fold(key) in self._text_names]
        if self._source.file.format != "json" or any(isinstance(each, str) for each in texts):
            return None
        if any(isinstance(each, list) and each and isinstance(each[0], dict) for each in whole.values()):
            return _WRAPPED
        return _KEYED if set(map(type, whole.values())) in ({list}, {dict}) else None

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
        name, keys, found = self._source.file.name, [], None
        for key in stream.keys() if stream.peek() == "{" else []:
            keys.append(key)
            start = stream.peek(_LOOK_AHEAD)
            if key == self._key if self._key else _LIST_OF_OBJECTS.match(start):
                if found is not None:
                    raise InputError(f"{name} has lists under {found!r} and {key!r}. Choose one with --json-key.")
                if not start.startswith("["):
                    raise InputError(f"{name} has no list under {key!r}, for --json-key.")
                found = key
                yield from self._array(stream)
                if not stream.peek():
                    return
            elif start.startswith("["):
                for _ in self._array(stream):
                    pass
            else:
                stream.value()
        if self._key and found is None:
            raise InputError(f"{name} has no key {self._key!r} for --json-key. {choices(self._key, keys)}")
        if found is None or stream.peek():
            raise BadValueError(f"{long_line(self._source.limits)}, and is not one list of rows")

    def _keyed(self, stream: JsonStream) -> Iterator[Record]:
        """Columns by name, as pandas writes them, or rows by id."""
        whole = stream.value()
        inner = {key: dict(enumerate(each)) if isinstance(each, list) else each for key, each in whole.items()}
        first = next(iter(inner.values()))
        is_by_column = any(fold(key) in self._text_names for key in inner) or all(str(key).isdecimal() for key in first)
        if is_by_column:
            ids = dict.fromkeys(key for column in inner.values() for key in column)
            inner = {each: {name: column.get(each) for name, column in inner.items()} for each in ids}
        for key, values in inner.items():
            yield self._record(f"key {key}", values if is_by_column else {"id": key} | values, 0)

    def _record(self, place: str, parsed: Any, size: int) -> Record:
        limits = self._source.limits
        if isinstance(parsed, str):
            parsed = {"text": parsed}
        if not isinstance(parsed, dict):
            return Record(place, fault="not a JSON object")
        if is_too_deep(parsed, limits):
            return Record(place, fault=deep_nesting(limits))
        return Record(place, parsed, size=size)
