import json
import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from saliency_ops.errors import InputError
from saliency_ops.tasks.corpus.files import CorpusFile
from saliency_ops.tasks.corpus.records import Record

_DECODER = json.JSONDecoder(strict=False)  # a raw tab in a string has only one meaning
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*(\{|\]|$)")


class JsonReader:
    """One object a line, or one array of objects, which is held in memory."""

    columns: list[str] | None = None

    def __init__(self, file: CorpusFile, encoding: str) -> None:
        self._file = file
        self.form = {"encoding": encoding}

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        with self._file.text(self.form["encoding"]) as stream:
            lines = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
            if (first := next(lines, None)) is None:
                return
            if _ARRAY_OF_OBJECTS.match(first[1]):
                yield from self._array(first[1] + stream.read())
                return
            if first[1].strip() == "{":
                raise InputError(f"{self._file.name} spreads its JSON over lines. Write one object a line.")
            for number, line in chain([first], lines):
                try:
                    # Files that were joined with cat keep each one's byte-order mark.
                    yield _record(f"line {number}", _DECODER.decode(line.removeprefix("\ufeff")))
                except (ValueError, RecursionError) as error:
                    yield Record(f"line {number}", fault=f"not valid JSON ({getattr(error, 'msg', error)})")

    def _array(self, text: str) -> Iterator[Record]:
        try:
            items = _DECODER.decode(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self._file.name} starts as a JSON array, but is not one: {error}.") from None
        return (_record(f"item {number}", item) for number, item in enumerate(items, 1))


def _record(place: str, parsed: Any) -> Record:
    return Record(place, parsed) if isinstance(parsed, dict) else Record(place, fault="not a JSON object")
