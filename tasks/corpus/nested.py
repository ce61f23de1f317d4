"""Fields inside objects and lists, named by dotted paths such as `review.body` or `messages.assistant`."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from saliency_ops.tasks.corpus.records import Record

_MOST_LISTED_DEPTH, _MOST_LISTED_KEYS = 4, 100
_ROLES = {"human": "user", "prompter": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant"}


def lookup(values: Mapping[str, Any], path: str) -> Any:
    """A key that is spelled like the path comes first. None where there is no such field."""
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
    if not first.isdecimal() and is_chat(value):
        return message(value, first, rest)
    if not (first.isdecimal() and int(first) < len(value)):
        return None
    return _inside(value[int(first)], rest) if rest else value[int(first)]


def is_chat(value: Any) -> bool:
    """Turns as OpenAI, Anthropic, Gemini and ShareGPT write them."""
    return isinstance(value, list) and any(_role(turn) in ("user", "assistant", "system") for turn in value)


def message(turns: list[Any], role: str, index: str = "") -> str | None:
    """What a role said: last, or in its turn with this index from 0."""
    own = (turn for turn in turns if _role(turn) == _ROLES.get(role, role))
    said = (turn.get("content") or turn.get("value") or turn.get("parts") or turn.get("text") for turn in own)
    texts = list(filter(None, map(parts_text, said)))
    return _inside(texts, index) if index else next(reversed(texts), None)


def parts_text(content: Any) -> str | None:
    """Of a message that may be a list of parts, such as texts and images."""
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
