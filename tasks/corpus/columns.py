"""Which column plays which part: as asked, or guessed where only one reading is sensible."""

from collections.abc import Sequence
from dataclasses import dataclass

from saliency_ops.errors import InputError, choices
from saliency_ops.tasks.corpus.records import Record, fold

# In each list the first name wins outright. Any other wins only if it stands alone.
TEXT_NAMES = ("text", "sentence", "review", "review_text", "content", "body", "comment", "message", "document", "tweet")
_LABEL_NAMES = ("label", "labels", "gold", "gold_label", "class", "target", "sentiment")
_WORDS_IN_PROSE = 3


@dataclass(frozen=True)
class Columns:
    """Names as one file spells them."""

    text: str
    label: str | None
    id: str | None
    rationale: str | None
    keep: dict[str, str]  # by the name that was asked for

    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.text, self.label, self.id, self.rationale, *self.keep.values()])))


def matches(asked: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name == asked] or [name for name in names if fold(name) == fold(asked)]


def find_column(asked: str, flag: str, names: Sequence[str], file: str) -> str:
    found = matches(asked, names)
    if not found:
        raise InputError(f"{file} has no column {asked!r} for {flag}. {choices(asked, names)}")
    if len(found) > 1:
        raise InputError(f"{file} has {len(found)} columns named {asked!r}. Rename all but the one for {flag}.")
    return found[0]


def guess_text(names: Sequence[str], head: Sequence[Record], file: str) -> str:
    prose = [name for name in names if _is_prose([record.values.get(name) for record in head])]
    candidates = _known(TEXT_NAMES, names) or prose or names
    if len(candidates) > 1:
        raise InputError(
            f"Which column of {file} holds the text? Pass --text with one of: {', '.join(dict.fromkeys(names))}."
        )
    return candidates[0]


def guess_label(names: Sequence[str]) -> str | None:
    candidates = _known(_LABEL_NAMES, names)
    return candidates[0] if len(candidates) == 1 else None


def looks_like_data(header: Sequence[str]) -> bool:
    """Whether a first row, none of whose cells is a usual name for a text, reads as a record."""
    is_value = [len(cell.split()) > _WORDS_IN_PROSE or cell.strip().isdecimal() for cell in header]
    return any(is_value) and not _known(TEXT_NAMES, header)


def _known(known: Sequence[str], names: Sequence[str]) -> list[str]:
    return matches(known[0], names) or [name for name in names if fold(name) in known]


def _is_prose(values: Sequence[object]) -> bool:
    lengths = [len(value.split()) for value in values if isinstance(value, str)]
    return bool(lengths) and sum(lengths) >= _WORDS_IN_PROSE * len(lengths)
