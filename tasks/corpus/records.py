"""What every format's reader gives."""

import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Record:
    place: str  # "line 7" or "row 7", for messages
    values: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None  # why it has no values


class Reader(Protocol):
    form: dict[str, str]  # how the file is read: encoding, delimiter and so on
    columns: list[str] | None  # None where each record names its own

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        """Every record in order, with at least these columns, or all."""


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
