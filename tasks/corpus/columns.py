"""Which column plays which part: as asked, or guessed where only one reading is sensible."""

from collections.abc import Sequence
from dataclasses import dataclass

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.names import fold
from saliency_ops.tasks.corpus.exports import CHAT, WORDS, text_form
from saliency_ops.tasks.corpus.images import is_image
from saliency_ops.tasks.corpus.nested import lookup
from saliency_ops.tasks.corpus.records import Record, as_text

PARTS = ("text", "text_pair", "image", "mask", "label", "id", "rationale")
# In each list the first name wins outright. Any other wins only if it stands alone.
TEXT_NAMES = ("text", "sentence", "review", "review_text", "content", "body", "comment", "message", "document",
              "tweet", "feedback")  # fmt: skip
LABEL_NAMES = ("label", "labels", "gold", "gold_label", "class", "target", "sentiment")
_PAIRS = (
    ("text", "text_pair"),
    ("question", "context"),
    ("premise", "hypothesis"),
    *((f"{name}1", f"{name}2") for name in ("text", "sentence", "question")),
    *(("query", name) for name in ("passage", "document")),
)
_IMAGE_NAMES = ("image", "img", "image_path", "file", "file_name", "filename", "path", "photo", "picture")
HEADER_NAMES = (*TEXT_NAMES, *(first for first, _ in _PAIRS), *_IMAGE_NAMES)  # a row that holds one is a header
SURVEY_IDS = ("responseid", "respondent_id", "respondentid")  # as Qualtrics and SurveyMonkey name them
_WORDS_IN_PROSE = 3


@dataclass(frozen=True)
class Columns:
    """Names as one file spells them."""

    text: str | None
    text_pair: str | None
    image: str | None
    mask: str | None
    label: str | None
    id: str | None
    rationale: str | None
    keep: dict[str, str | None]  # by the name that was asked for

    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*(getattr(self, part) for part in PARTS), *self.keep.values()])))


def matches(asked: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name == asked] or [name for name in names if fold(name) == fold(asked)]


def find_column(asked: str, flag: str, names: Sequence[str], file: str) -> str:
    found = matches(asked, names)
    if not found:
        raise InputError(f"{file} has no column {asked!r} for {flag}. {choices(asked, names)}")
    if len(found) > 1:
        raise InputError(f"{file} has {len(found)} columns named {asked!r}. Rename all but the one for {flag}.")
    return found[0]


def guess_inputs(names: Sequence[str], head: Sequence[Record], file: str) -> dict[str, str]:
    """The columns for --text, for --text and --text-pair, or for --image."""
    pairs = [
        (first, second) for each in _PAIRS for first in matches(each[0], names) for second in matches(each[1], names)
    ]
    if len(pairs) == 1 and (fold(pairs[0][0]) == "text" or not matches("text", names)):
        return {"text": pairs[0][0], "text_pair": pairs[0][1]}
    images = [name for name in names if any(is_image(record.values.get(name)) for record in head)]
    if not known(TEXT_NAMES, names) and len(found := known(_IMAGE_NAMES, images)) == 1:
        return {"image": found[0]}
    return {"text": guess_text(names, head, file)}


def guess_text(names: Sequence[str], head: Sequence[Record], file: str) -> str:
    cells = {name: [lookup(record.values, name) for record in head] for name in names}
    flat = [name for name in names if not any(isinstance(cell, dict) for cell in cells[name])]
    inner = [name for name in flat if "." in name and known(TEXT_NAMES, [name.rpartition(".")[2]])]
    prose = [name for name in flat if is_prose(cells[name]) and name != "system"]
    outer_prose = [name for name in prose if "." not in name]
    worded = [
        name for name in flat if any(isinstance(cell, str) and any(map(str.isalpha, cell)) for cell in cells[name])
    ]
    worded = [name for name in worded if fold(name) not in (*LABEL_NAMES, "id")]
    chats = [name for name in flat if text_form(name, head) == CHAT]
    words = [name for name in known(("tokens", "words"), flat) if text_form(name, head) == WORDS]
    usual = known(TEXT_NAMES, flat) or (inner if not outer_prose else [])
    candidates = usual or (prose if len(prose) == 1 else chats or words or prose) or worded or names
    if len(candidates) > 1:
        listed = ", ".join(dict.fromkeys(names))
        raise InputError(f"Which column of {file} holds the text? Pass --text, or --image, with one of: {listed}.")
    return candidates[0]


def label_candidates(names: Sequence[str], text: str | None, is_pair: bool) -> list[str]:
    """At the top, or beside a nested text."""
    parent = (text or "").rpartition(".")[0]
    beside = known([f"{fold(parent)}.{each}" for each in LABEL_NAMES], names)
    return known(LABEL_NAMES, names) or beside or matches("answers", names if is_pair else [])


def unnamed_label_candidates(names: Sequence[str], head: Sequence[Record]) -> list[str]:
    """In a file with no header, the columns whose values repeat."""
    distinct = {name: {as_text(record.values.get(name)) for record in head} - {None, ""} for name in names}
    return [name for name in names if len(names) == 1 or 0 < len(distinct[name]) <= len(head) // 2]


def looks_like_data(header: Sequence[str]) -> bool:
    """Whether a first row, none of whose cells is a usual name for a text, reads as a record."""
    is_value = [len(cell.split()) > _WORDS_IN_PROSE or cell.strip().isdecimal() for cell in header]
    return any(is_value) and not known((*TEXT_NAMES, *SURVEY_IDS), header)


def known(usual: Sequence[str], names: Sequence[str]) -> list[str]:
    return matches(usual[0], names) or [name for name in names if fold(name) in usual]


def is_prose(values: Sequence[object]) -> bool:
    lengths = [len(value.split()) for value in values if isinstance(value, str)]
    return bool(lengths) and sum(lengths) >= _WORDS_IN_PROSE * len(lengths)
