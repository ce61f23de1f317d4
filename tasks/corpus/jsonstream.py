"""JSON values one at a time from a text of any size, for files whose rows are not lines."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from saliency_ops.tasks.corpus.limits import deep_nesting, long_line
from saliency_ops.tasks.settings import Limits

DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string has only one meaning
_CHUNK = 1 << 16
_LONGEST_TOKEN = 32  # an error this near the end of what has been read may only be a value cut short
_SPACE = re.compile(r"[\s\ufeff]*")


class BadValueError(Exception):
    """Its message is a row's fault."""


class TooLongError(BadValueError):
    pass


class JsonStream:
    def __init__(self, stream: TextIO, limits: Limits) -> None:
        self._stream, self._limits = stream, limits
        self._text, self._at = "", 0
        self._indent: str | None = ""  # what stands before this point on its line, if that is only space
        self.line, self.last_size = 1, 0

    def peek(self, count: int = 1) -> str:
        """The next characters after any space, or none at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            assert space
            self.skip(space.end() - self._at)
            if self._at + count <= len(self._text) or not self._read():
                return self._text[self._at : self._at + count]

    def skip(self, count: int = 1) -> None:
        passed, self._at = self._text[self._at : self._at + count], self._at + count
        self.line += passed.count("\n")
        _, has_break, tail = passed.rpartition("\n")
        before = "" if has_break else self._indent
        self._indent = None if before is None or tail.strip() else (before + tail)[:_CHUNK]

    def value(self) -> Any:
        self.peek()
        while True:
            is_too_long = len(self._text) - self._at > self._limits.max_line_size + _LONGEST_TOKEN
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise BadValueError(deep_nesting(self._limits)) from None
            except ValueError as error:
                cause, position = getattr(error, "msg", str(error)), getattr(error, "pos", 0)
                is_cut = cause.startswith("Unterminated") or position + _LONGEST_TOKEN >= len(self._text)
                if is_cut and is_too_long:
                    raise TooLongError(long_line(self._limits)) from None
                if not (is_cut and self._read()):
                    raise BadValueError(f"not valid JSON ({cause})") from None
                continue
            if end - self._at > self._limits.max_line_size:
                raise TooLongError(long_line(self._limits))
            if end + _LONGEST_TOKEN < len(self._text) or isinstance(value, dict | list | str) or not self._read():
                self.last_size = end - self._at
                self.skip(self.last_size)
                return value

    def keys(self) -> Iterator[str]:
        """The keys of the object that starts here. The caller reads each one's value."""
        self.skip()
        while self.peek() == '"':
            key = self.value()
            if self.peek() != ":":
                raise BadValueError("not valid JSON (Expecting ':' delimiter)")
            self.skip()
            yield key
            self.skip(self.peek() == ",")
        if self.peek() != "}":
            raise BadValueError("not valid JSON (Expecting a key or '}')")
        self.skip()

    def resume(self) -> bool:
        """After a bad value that starts its line, go to the next line that starts alike. Otherwise False."""
        if self._indent is None:
            return False
        start = self.peek(_LONGEST_TOKEN)
        # Inside a value that spreads over lines, the deeper ones are its own.
        indent = f"{{0,{len(self._indent)}}}" if start.splitlines()[0].strip() in ("{", "[") else "*"
        opening = re.escape(start[0]) if start[0] in '{["' else r'[{\["]'
        following = re.compile(rf"\n[ \t]{indent}(?={opening})")
        while not (found := following.search(self._text, self._at)):
            self.skip(max(0, len(self._text) - self._at - _CHUNK))
            if not self._read():
                self.skip(len(self._text) - self._at)
                return True
        self.skip(found.end() - self._at)
        return True

    def _read(self) -> bool:
        """Doubles what is held, so that a long value is parsed only a few times."""
        held = len(self._text) - self._at
        if more := self._stream.read(max(_CHUNK, min(held, self._limits.max_line_size - held))):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
