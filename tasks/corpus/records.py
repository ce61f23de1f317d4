"""A row as its file has it: its cells as text, its fields by a dotted path such as `review.body`, and its chats."""

import ast
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

CHAT, WORDS, PARTS = "the user's last message", "a list of words, joined", "content parts, joined"
_MOST_LISTED_DEPTH, _MOST_LISTED_KEYS = 4, 100
_ROLES = {"human": "user", "prompter": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant"}
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NUMPY_LIST = re.compile(rf"\[{_QUOTED}(?:\s+{_QUOTED})++\]")
_BATCH_ROWS, _BATCH_CHARACTERS = 1000, 1 << 24


@dataclass(slots=True)
class Record:
    place: str  # "line 7" or "row 7", for messages
    values: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None  # why it has no values
    size: int = 0  # roughly, in characters
    line: str | None = None  # as typed, in a file of a text a line
    number: int = 0  # in its file, from 1
    partitions: Mapping[str, str | None] = field(default_factory=dict)  # what the names of its folders give

    def get(self, name: str | None) -> Any:
        if name and name in self.partitions and name not in self.values:
            return self.partitions[name]
        return lookup(self.values, name) if name else None

    def text(self, name: str | None) -> str | None:
        return as_text(self.get(name))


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


def lookup(values: Mapping[str, Any], path: str) -> Any:
    """The field at this path, or None. A key that is spelled like the whole path comes first."""
    if path in values or "." not in path:
        return values.get(path)
    inner = (_inside(value, path[len(key) + 1 :]) for key, value in values.items() if path.startswith(f"{key}."))
    return next((each for each in inner if each is not None), None)


def _inside(value: Any, path: str) -> Any:
    if isinstance(value, dict):
        return lookup(value, path)
    if not isinstance(value, list):
        return None
    first, _, rest = path.partition(".")
    if not first.isdecimal() and _form(value) == CHAT:
        return _message(value, first, rest)
    if not (first.isdecimal() and int(first) < len(value)):
        return None
    return _inside(value[int(first)], rest) if rest else value[int(first)]


def text_form(column: str, head: Sequence[Record]) -> str | None:
    """What a column holds, unless it is plain text."""
    forms = [_form(as_list(cell)) for record in head if (cell := record.get(column))]
    if CHAT not in forms and forms.count(WORDS) > len(forms) / 2:
        return WORDS
    return next((form for form in (CHAT, PARTS) if form in forms), None)


def plain_text(cell: Any) -> Any:
    """The text of a chat or a list. Any other cell stays as it is."""
    if (form := _form(items := as_list(cell))) == CHAT:
        return _message(items, "user")
    return " ".join(items) if form == WORDS else _parts_text(items) if form == PARTS else cell


def as_list(cell: Any) -> Any:
    """In a CSV file, a list is written out. NumPy puts no commas into it, so Python would join its items."""
    if isinstance(cell, str) and _NUMPY_LIST.fullmatch(cell):
        return literal(f"[{','.join(re.findall(_QUOTED, cell))}]") or cell
    return (literal(cell) or cell) if isinstance(cell, str) and cell.startswith(("['", '["', "[{")) else cell


def _form(cell: Any) -> str | None:
    if not isinstance(cell, list):
        return None
    if any(_role(turn) in ("user", "assistant", "system") for turn in cell):
        return CHAT
    if all(isinstance(each, str) for each in cell):
        return WORDS
    return PARTS if any(isinstance(each, dict) and "text" in str(each.get("type")) for each in cell) else None


def _message(turns: list[Any], role: str, index: str = "") -> str | None:
    """A role's last message, or the one with this index, as OpenAI, Anthropic, Gemini and ShareGPT write them."""
    own = (turn for turn in turns if _role(turn) == _ROLES.get(role, role))
    said = (turn.get("content") or turn.get("value") or turn.get("parts") or turn.get("text") for turn in own)
    texts = list(filter(None, map(_parts_text, said)))
    return _inside(texts, index) if index else next(reversed(texts), None)


def _parts_text(content: Any) -> str | None:
    """A message may be a list of parts, such as texts and images. Join the texts."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str)) or None


def _role(turn: Any) -> str:
    role = str(turn.get("role") or turn.get("from")).lower() if isinstance(turn, dict) else ""
    return _ROLES.get(role, role)


def field_names(records: Iterable[Record], asked: Collection[str]) -> list[str]:
    """The records' keys, the paths into their objects, and any deeper path that was asked for and is there."""
    names = dict[str, None]()
    for record in records:
        names.update(dict.fromkeys(_paths(record.values, "", _MOST_LISTED_DEPTH)))
        names.update({path: None for path in asked if path not in names and record.get(path) is not None})
    return list(names)


def _paths(values: Mapping[str, Any], prefix: str, depth: int) -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if depth and isinstance(value, dict) and len(value) <= _MOST_LISTED_KEYS:
            yield from _paths(value, f"{prefix}{key}.", depth - 1)


def roots(paths: Collection[str], columns: Iterable[str]) -> list[str]:
    """The columns that hold these fields."""
    return [name for name in dict.fromkeys(columns) if any(f"{path}.".startswith(f"{name}.") for path in paths)]
