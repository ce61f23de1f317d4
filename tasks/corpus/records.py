"""What every format's reader gives."""

import ast
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

_BATCH_ROWS, _BATCH_CHARACTERS = 1000, 1 << 24


@dataclass(slots=True)
class Record:
    place: str  # "line 7" or "row 7", for messages
    values: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None  # why it has no values
    size: int = 0  # roughly, in characters
    number: int = 0  # in its file, from 1
    added: dict[str, Any] = field(default_factory=dict)  # what its folders and dotted paths give, by name

    def get(self, name: str | None) -> Any:
        return self.values.get(name, self.added.get(name)) if name else None

    def text(self, name: str | None) -> str | None:
        return as_text(self.get(name))


class Reader(ABC):
    columns: list[str] | None = None  # None where each record names its own
    has_names = True  # False where the columns are only numbered
    bulky: Collection[str] = ()  # columns of lists or bytes that can be left unread

    def __init__(self) -> None:
        self.form: dict[str, str] = {}  # how the file is read: encoding, delimiter and so on
        self.notices: list[str] = []

    @abstractmethod
    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        """Every record in order, with at least these columns, or all."""

    def class_names(self, column: str) -> dict[str, str]:
        """The name of each index, where the file records them."""
        return {}


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = list[Record](), 0
    for record in records:
        batch.append(record)
        size += record.size
        if len(batch) == _BATCH_ROWS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and math.isnan(value):  # how pandas writes a missing value
        return None
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def literal(text: str) -> Any:
    """A list or an object as JSON has it, or as Python prints it and pandas writes it to a CSV file. Else None."""
    for parse in json.loads, ast.literal_eval:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(text)
    return None
