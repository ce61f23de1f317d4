"""A row's labelled entities: from spans as annotation tools write them, or from a tag for each token.

The store holds them in one form, [[start, end, class], ...], which quotes nothing of the text.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from saliency_ops.basics.spans import OUTSIDE, Entity
from saliency_ops.tasks.corpus.labels import as_number
from saliency_ops.tasks.corpus.records import as_text, literal

# Stored in the place of a label that cannot be read. Each completes "The labels of 3 rows ...".
FAULTS = NO_FORM, OUTSIDE_TEXT, OTHER_TEXT, MISCOUNTED, UNKNOWN_INDEX = (
    "are neither spans nor tags",
    "have a span that does not lie within the text",
    "have a span whose characters are not the text that it quotes",
    "do not have one tag for each token",
    "have a number that stands for no tag",
)
TAG = re.compile(r"([BIESLUM])[-_](.+)|(.+)-([BI])|O")  # of BIO, BIOES, BILOU and BMES, or as KLUE and others turn it
_STARTS, _ENDS = ("start", "start_offset", "startOffset", "begin"), ("end", "end_offset", "endOffset")
_NAMES = ("label", "labels", "class", "type", "entity_type", "entity_group", "tag", "entity")
_WITHHELD = (-1, -100)


class Unreadable(ValueError):
    """Its message is one of FAULTS."""


def read_entities(
    cell: Any, text: str, tokens: Sequence[str], meanings: Mapping[int, str] | None
) -> list[Entity] | None:
    """None if the row has no label. `meanings` has the tag of each number, if that is known."""
    if isinstance(cell, str):
        parsed = literal(cell) if cell.lstrip().startswith(("[[", "[(", "[{", "{")) else None
        cell = re.findall(r"""[^\s,;|\[\]'"]+""", cell) if parsed is None else parsed
    if isinstance(cell, dict):  # spaCy's, or a column for each field as datasets has it
        cell = cell.get("entities", cell.get("spans", _transposed(cell)))
    if not isinstance(cell, list | tuple):
        raise Unreadable(NO_FORM)
    if all(isinstance(each, list | tuple | dict) for each in cell):
        return sorted({_span(each, text) for each in cell}, key=lambda each: (each.start, each.end, each.name))
    if all(as_number(as_text(each) or "") in _WITHHELD for each in cell):
        return None
    if len(cell) != len(tokens):
        raise Unreadable(MISCOUNTED)
    return list(_tagged([_tag(each, meanings) for each in cell], _places(tokens, text)))


def stored_form(entities: Iterable[Entity]) -> str:
    return json.dumps([[each.start, each.end, each.name] for each in entities], ensure_ascii=False)


def parse_entities(label: str) -> list[Entity] | None:
    """From the stored form. None for one of FAULTS."""
    return [Entity(*each) for each in json.loads(label)] if label.startswith("[") else None


def counted_as(label: str) -> list[str]:
    """What a stored label is counted under: each of its classes, "" if it has none, or else its fault."""
    entities = parse_entities(label)
    return [label] if entities is None else list(dict.fromkeys(each.name for each in entities)) or [""]


def _transposed(columns: dict[str, Any]) -> list[dict[str, Any]] | None:
    sizes = {len(each) if isinstance(each, list) else None for each in columns.values()}
    if len(sizes) != 1 or None in sizes:
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _span(item: Any, text: str) -> Entity:
    quoted = None
    if isinstance(item, dict):
        fields = item["value"] if isinstance(item.get("value"), dict) else item  # as Label Studio nests them
        item = [next((fields[key] for key in keys if key in fields), None) for keys in (_STARTS, _ENDS, _NAMES)]
        quoted = fields.get("text")
    if len(item) != len(("start", "end", "class")):
        raise Unreadable(NO_FORM)
    start, end = (as_number(as_text(each) or "") for each in item[:2])
    name = as_text(item[2][0] if isinstance(item[2], list) and len(item[2]) == 1 else item[2])
    if start is None or end is None or not (name := (name or "").strip()):
        raise Unreadable(NO_FORM)
    if isinstance(quoted, str) and text[start:end].split() != quoted.split():
        # Tools that run in a browser count an emoji as two characters.
        units = text.encode("utf-16-le", "surrogatepass")
        start, end = (len(units[: 2 * each].decode("utf-16-le", "replace")) for each in (start, end))
        if text[start:end].split() != quoted.split():
            raise Unreadable(OTHER_TEXT)
    if not (0 <= start < end <= len(text) and (inside := text[start:end]).strip()):
        raise Unreadable(OUTSIDE_TEXT)
    return Entity(end - len(inside.lstrip()), start + len(inside.rstrip()), name)


def _tag(item: Any, meanings: Mapping[int, str] | None) -> str:
    if isinstance(item, list | dict) or not (typed := (as_text(item) or "").strip()):
        raise Unreadable(NO_FORM)
    if (number := as_number(typed)) is None:
        return typed
    if meanings is not None and number not in meanings:
        raise Unreadable(UNKNOWN_INDEX)
    return f"S-tag {number}" if meanings is None else meanings[number]


def _places(tokens: Sequence[str], text: str) -> list[tuple[int, int]]:
    places, done = [], 0
    for token in map(str.strip, tokens):
        if (start := text.find(token, done)) < 0:
            raise Unreadable(MISCOUNTED)
        places.append((start, done := start + len(token)))
    return places


def _tagged(tags: Sequence[str], places: Sequence[tuple[int, int]]) -> Iterator[Entity]:
    """As conlleval reads them: an I after an O, or after another class, begins an entity too."""
    current: Entity | None = None
    for tag, (start, end) in zip(tags, places, strict=True):
        found = TAG.fullmatch(tag[:1].upper() + tag[1:])
        mark, name = (found[1] or found[4], found[2] or found[3] or OUTSIDE) if found else ("I", tag)
        if current and (name != current.name or mark in ("B", "S", "U")):
            yield current
            current = None
        if name != OUTSIDE:
            current = Entity(current.start if current else start, end, name)
        if current and mark in ("E", "L", "S", "U"):
            yield current
            current = None
    if current:
        yield current
