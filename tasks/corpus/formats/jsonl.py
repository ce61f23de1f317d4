"""JSON: a row a line, an array of rows, rows that spread over lines, or one object that holds the rows.

`json` parses each row. ijson gives no line numbers, refuses the NaN that Python writes, and ends at the first bad item.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, TextIO

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.tasks.corpus.formats.base import DEEP_NESTING, LONG_LINE, Reader
from saliency_ops.tasks.corpus.records import Record
from saliency_ops.tasks.settings import Limits

_LINES, _ARRAY, _SPREAD, _WRAPPED, _KEYED = "a row a line", "an array", "objects", "a list in an object", "by key"
_LIST_OF_OBJECTS, _LIST_OF_LISTS, _LIST_OF_VALUES = map(re.compile, (r"\[\s*\{", r"\[\s*\[", r'\[\s*["\d-]'))
_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string has only one meaning
_NESTED = {dict, list}
_CHUNK = 1 << 16
_MARGIN = 1000  # characters that are held on either side of the current place
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


class _BadValueError(Exception):
    """Its message is a row's fault."""


class _Stream:
    """JSON values one at a time from a text of any size. It always stands past any space."""

    def __init__(self, stream: TextIO, limits: Limits) -> None:
        self._stream, self._limits, self._text, self._at, self._has_ended = stream, limits, "", 0, False
        self.line, self.last_text = 1, ""  # the second is the last value as it was written
        self._go_to(_NOT_SPACE, 0)

    def peek(self, count: int = 1) -> str:
        return self._text[self._at : self._at + count]

    def take(self, mark: str) -> bool:
        """Pass this character, if it is the next."""
        if is_next := self.peek() == mark:
            self._go_to(_NOT_SPACE, self._at + 1)
        return is_next

    def value(self) -> Any:
        most = self._limits.max_line_size
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                break
            except RecursionError:
                raise _BadValueError(DEEP_NESTING.format(self._limits)) from None
            except ValueError as error:
                cause, position = getattr(error, "msg", str(error)), getattr(error, "pos", 0)
                may_be_cut = cause.startswith("Unterminated") or position + _MARGIN >= len(self._text)
                if may_be_cut and len(self._text) - self._at > most + _MARGIN:
                    raise _BadValueError(LONG_LINE.format(self._limits)) from None
                if self._has_ended or not may_be_cut:
                    raise _BadValueError(f"not valid JSON ({cause})") from None
                self._read()
        if end - self._at > most:
            raise _BadValueError(LONG_LINE.format(self._limits))
        self.last_text = self._text[self._at : end]
        self._go_to(_NOT_SPACE, end)
        return value

    def pass_bad_value(self) -> bool:
        """If the value starts its line, go to the next line that starts alike. Otherwise return False."""
        indent = self._text[max(0, self._at - _MARGIN) : self._at].rpartition("\n")[2]
        if _NOT_SPACE.search(indent):
            return False
        first_line = self.peek(_MARGIN).splitlines()[0].strip()
        depth = f"{{0,{len(indent)}}}" if first_line in ("{", "[") else "*"  # deeper lines are the value's own
        opening = re.escape(first_line[0]) if first_line[0] in '{["' else r'[{\["]'
        self._go_to(re.compile(rf"\n[ \t]{depth}{opening}"), self._at)
        self._go_to(_NOT_SPACE, self._at)
        return True

    def _go_to(self, pattern: re.Pattern[str], start: int) -> None:
        """Move to the first match from `start` on, or to the end, and count the lines on the way."""
        while True:
            found = pattern.search(self._text, start)
            place = found.start() if found else max(start, len(self._text) - (0 if self._has_ended else _MARGIN))
            self.line, self._at = self.line + self._text.count("\n", self._at, place), place
            if self._has_ended or (found and place + _MARGIN < len(self._text)):
                return
            self._read()
            start = self._at

    def _read(self) -> None:
        """Double what is held, so that a long value is parsed only a few times."""
        held, behind = len(self._text) - self._at, min(self._at, _MARGIN)
        more = self._stream.read(max(_CHUNK, min(held, self._limits.max_line_size - held)))
        self._text, self._at, self._has_ended = self._text[self._at - behind :] + more, behind, not more


class JsonReader(Reader):
    is_text = True

    def examine(self) -> None:
        self._key = self.reading.json_key
        with self.file.open_text() as text:
            self._layout = _WRAPPED if self._key else self._find_layout(_Stream(text, self.reading))
        self.form["layout"] = f"the list under {self._key}" if self._key else self._layout

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        return self.by_line(self._line) if self._layout == _LINES else self._streamed()

    def _streamed(self) -> Iterator[Record]:
        with self.file.open_text() as text:
            stream = _Stream(text, self.reading)
            try:
                yield from {_WRAPPED: self._wrapped, _KEYED: self._keyed}.get(self._layout, self._values)(stream)
            except _BadValueError as error:
                raise InputError(f"{self.file.name} cannot be read from line {stream.line} on: {error}.") from None

    def _find_layout(self, stream: _Stream) -> str:
        start, line, may_be_one = stream.peek(_MARGIN), stream.line, self.file.format == "json"
        if start.startswith("[") and not _LIST_OF_VALUES.match(start):
            self.has_names = not _LIST_OF_LISTS.match(start)
            return _ARRAY
        if not start.startswith(("{", "[")):
            return _LINES
        try:
            first = stream.value()
        except _BadValueError as error:
            is_spread = start.splitlines()[0].strip() == "{"
            is_one = str(error) == LONG_LINE.format(self.reading) or (is_spread and _LIST_OF_OBJECTS.search(start))
            if start.startswith("["):
                return _ARRAY
            return _WRAPPED if may_be_one and is_one else _SPREAD if is_spread else _LINES
        is_alone = not stream.peek()
        shares_its_line = not is_alone and stream.line == line and "\r" not in start
        is_spread = "\n" in stream.last_text or shares_its_line
        if isinstance(first, list):
            self.has_names = is_spread or is_alone
            return _ARRAY if self.has_names else _LINES
        found = self._layout_of_one(first) if may_be_one and is_alone else None
        return found or (_SPREAD if is_spread else _LINES)

    def _layout_of_one(self, whole: dict[str, Any]) -> str | None:
        """For a file with one object. None if that object is itself a row."""
        lists = {key: each for key, each in whole.items() if isinstance(each, list) and each}
        has_text = self.file.names_text(whole)
        if any(isinstance(each[0], dict) for each in lists.values()):
            return _WRAPPED
        is_series = all(key.isdecimal() for key in whole)
        if lists.keys() >= {"columns", "data"} or is_series or set(map(type, whole.values())) == {dict}:
            return _KEYED if whole else None
        are_columns = len(set(map(len, lists.values()))) == 1 and not all(type(v[0]) is list for v in lists.values())
        if len(lists) == len(whole) and (has_text or are_columns):
            return _KEYED
        if has_text or not lists:
            return None
        if len(lists) > 1:
            raise InputError(f"{self.file.name} has lists under {', '.join(lists)}. Choose one with --json-key.")
        (self._key,) = lists
        return _WRAPPED

    def _line(self, place: str, line: str) -> Record:
        try:
            return self._record(place, _DECODER.decode(line.strip().removesuffix(",")), len(line))
        except RecursionError:
            return Record(place, fault=DEEP_NESTING.format(self.reading))
        except ValueError as error:
            return Record(place, fault=f"not valid JSON ({getattr(error, 'msg', error)})")

    def _values(self, stream: _Stream) -> Iterator[Record]:
        while stream.peek():
            yield from self._array(stream) if stream.peek() == "[" else [self._item(stream)]
            stream.take(",")

    def _array(self, stream: _Stream) -> Iterator[Record]:
        stream.take("[")
        record = Record("")
        while stream.peek() not in ("]", ""):
            yield (record := self._item(stream))
            stream.take(",")
        if not stream.take("]") and not record.fault:
            yield Record(f"line {stream.line}", fault="the file ends before its array does")

    def _item(self, stream: _Stream) -> Record:
        place = f"line {stream.line}"
        try:
            return self._record(place, stream.value(), len(stream.last_text))
        except _BadValueError as error:
            if not stream.pass_bad_value():
                raise
            return Record(place, fault=str(error))

    def _wrapped(self, stream: _Stream) -> Iterator[Record]:
        name, seen, found = self.file.name, list[str](), None
        for path in self._lists(stream, ""):
            seen.append(path)
            if not (path == self._key if self._key else _LIST_OF_OBJECTS.match(stream.peek(_MARGIN))):
                for _ in self._array(stream):  # pass it item by item, since it may be large
                    pass
                continue
            if found is not None:
                raise InputError(f"{name} has lists under {found!r} and {path!r}. Choose one with --json-key.")
            found, self.has_names = path, not _LIST_OF_LISTS.match(stream.peek(_MARGIN))
            yield from self._array(stream)
            if not stream.peek():
                return
        if self._key and found is None:
            raise InputError(f"{name} has no list under {self._key!r} for --json-key. {choices(self._key, seen)}")
        if found is None or stream.peek():
            raise InputError(f"{name} is not one list of rows: its first object is damaged or past --max-line-size.")

    def _lists(self, stream: _Stream, prefix: str) -> Iterator[str]:
        """Walk through an object, and give the path of each list, which the caller then reads."""
        is_object = stream.take("{")
        while is_object and not stream.take("}"):
            path = f"{prefix}{stream.value()}"
            stream.take(":")
            if stream.peek() == "[":
                yield path
            elif stream.peek() == "{" and (self._key or "").startswith(f"{path}."):
                yield from self._lists(stream, f"{path}.")
            else:
                stream.value()
            stream.take(",")

    def _keyed(self, stream: _Stream) -> Iterator[Record]:
        """As pandas writes a table: split into names and values, by column, or by row."""
        whole = stream.value()
        inner = {key: dict(enumerate(each)) if isinstance(each, list) else each for key, each in whole.items()}
        first = next((each for each in inner.values() if isinstance(each, dict)), {})
        are_columns = self.file.names_text(inner) or all(str(key).isdecimal() for key in first)
        if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
            names, rows = list(map(str, whole["columns"])), inner["data"]
            rows |= {key: dict(zip(names, each, strict=False)) for key, each in rows.items() if isinstance(each, list)}
        elif all(isinstance(each, dict) for each in inner.values()) and are_columns:
            ids = dict.fromkeys(key for column in inner.values() for key in column)
            rows = {each: {name: column.get(each) for name, column in inner.items()} for each in ids}
        else:
            rows = {key: {"id": key} | each if isinstance(each, dict) else each for key, each in whole.items()}
        return (self._record(f"key {key}", values, 0) for key, values in rows.items())

    def _record(self, place: str, parsed: Any, size: int) -> Record:
        if isinstance(parsed, str):
            parsed = {"text": parsed}
        elif isinstance(parsed, list) and not self.has_names:
            parsed = {str(number): each for number, each in enumerate(parsed, 1)}
        if not isinstance(parsed, dict):
            return Record(place, fault="not a JSON object")
        if self.reading.max_nesting and _NESTED.isdisjoint(map(type, parsed.values())):
            return Record(place, parsed, size=size)
        level: list[Any] = [parsed]
        for _ in range(self.reading.max_nesting):
            inner = (each for parent in level for each in (parent.values() if isinstance(parent, dict) else parent))
            if not (level := [each for each in inner if isinstance(each, dict | list)]):
                return Record(place, parsed, size=size)
        return Record(place, fault=DEEP_NESTING.format(self.reading))
