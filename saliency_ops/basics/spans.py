"""Heads that find stretches of a text in place of a row of classes, and the entities that one of them finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field

ANSWERS, ENTITIES = "question-answering", "token-classification"
OUTSIDE = "O"  # the tag of a word that is in no entity


def finds_spans(head: str) -> bool:
    """sql/macros/_finds_spans.sql says the same."""
    return head in (ANSWERS, ENTITIES)


@dataclass(frozen=True)
class Entity:
    """`text[start:end]`, of the class `name`."""

    start: int
    end: int
    name: str
    probability: float | None = field(default=None, compare=False)


def spelled(entities: Iterable[Entity]) -> str:
    """Such as "PER[0:4], LOC[9:14]". It quotes no text, so it may be stored and shown wherever a class's name may."""
    # Several entities inside one redacted detail all take in its placeholder, and are then the same.
    return ", ".join(f"{each.name}[{each.start}:{each.end}]" for each in dict.fromkeys(entities))
