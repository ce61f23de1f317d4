"""Texts and labels that are not a plain cell: chats, lists of words, annotation tools' verdicts, a column per class."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.names import by_name
from saliency_ops.tasks.corpus.labels import as_number
from saliency_ops.tasks.corpus.nested import is_chat, lookup, message, parts_text
from saliency_ops.tasks.corpus.records import Record, as_text, literal

Values = Mapping[str, Any]
CHAT, WORDS = "the user's last message", "a list of words, joined"


class Labelling(NamedTuple):
    """How a row's label is made from its fields."""

    description: str
    columns: list[str]
    read: Callable[[Values], Any]


def text_form(column: str, head: Sequence[Record]) -> str | None:
    """What a column holds, unless it is plain text."""
    cells = [_as_list(cell) for record in head if (cell := lookup(record.values, column))]
    if any(map(is_chat, cells)):
        return CHAT
    if 2 * sum(map(_is_words, cells)) > len(cells):
        return WORDS
    return "content parts, joined" if any(map(_is_parts, cells)) else None


def plain_text(cell: Any) -> Any:
    if is_chat(items := _as_list(cell)):
        return message(items, "user")
    return " ".join(items) if _is_words(items) else parts_text(items) if _is_parts(items) else cell


def _as_list(cell: Any) -> Any:
    """In a CSV file, a list is written out."""
    return (literal(cell) or cell) if isinstance(cell, str) and cell.startswith(("['", '["', "[{")) else cell


def _is_words(cell: Any) -> bool:
    return isinstance(cell, list) and all(isinstance(each, str) for each in cell)


def _is_parts(cell: Any) -> bool:
    return isinstance(cell, list) and any(isinstance(each, dict) and "text" in str(each.get("type")) for each in cell)


def annotated(label: str | None, names: Sequence[str], head: Sequence[Record]) -> Labelling | None:
    """The labels of Prodigy's and Label Studio's exports. `label` is the column that was asked for."""
    answers = {as_text(record.values.get("answer")) for record in head} - {None, ""}
    column = label or next((name for name in ("accept", "label") if name in names), None)
    if column in ("accept", "label") and answers and answers <= {"accept", "reject", "ignore"}:
        return Labelling(
            f"Prodigy's {column!r}, unless the answer rejects or ignores it",
            [column, "answer"],
            lambda values: None if values.get("answer") in ("reject", "ignore") else values.get(column),
        )
    if label in (None, "annotations") and any(_chosen(record.values) for record in head):
        return Labelling("the choices that most of Label Studio's annotators made", ["annotations"], _chosen)
    return None


def _chosen(values: Values) -> list[str] | None:
    votes = Counter[tuple[str, ...]]()
    for annotation in _items(values, "annotations"):
        results = _items(annotation, "result")
        choices = sorted(str(each) for result in results for each in _items(result, "value.choices"))
        if choices and not annotation.get("was_cancelled"):
            votes[tuple(choices)] += 1
    return next((list(choices) for choices, count in votes.items() if 2 * count > votes.total()), None)


def _items(value: Any, path: str) -> list[Any]:
    return found if isinstance(value, dict) and isinstance(found := lookup(value, path), list) else []


def flag_columns(names: Sequence[str], head: Sequence[Record]) -> list[str]:
    """Those that hold only 0 and 1, or -1 where the label is withheld."""
    flags = [name for name in names if all(_flag(record.values, name) in (0, 1, -1, "") for record in head)]
    return [name for name in flags if any(_flag(record.values, name) != "" for record in head)]


def flagged(asked: Sequence[str], flags: Sequence[str], classes: Sequence[str]) -> Labelling | None:
    """A 0/1 column per class: the several that were asked for, or else one for each of the model's classes."""
    own = [name for name in flags if by_name(name, classes)]
    is_whole = len(own) == len(classes) > 1
    if len(asked) > 1 and (other := next((name for name in asked if name not in flags), None)):
        raise InputError(f"Several --label columns must each hold 0 or 1 for one class, and {other!r} does not.")
    if not (columns := list(asked) if len(asked) > 1 else own if is_whole and set(asked) <= set(own) else []):
        return None

    def read(values: Values) -> list[str] | None:
        found = {name: _flag(values, name) for name in columns}
        is_known = set(found.values()) <= {0, 1, ""} and set(found.values()) != {""}
        return [name for name in columns if found[name] == 1] if is_known else None

    return Labelling(f"a 0 or 1 in each of the columns {', '.join(columns)}", columns, read)


def _flag(values: Values, name: str) -> int | str | None:
    text = (as_text(lookup(values, name)) or "").strip().lower()
    return text and as_number({"yes": "1", "no": "0"}.get(text, text))
