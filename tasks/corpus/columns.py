"""Which column plays which part: as asked, or guessed where only one reading is sensible."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.names import fold
from saliency_ops.problems.pictures import SUFFIXES
from saliency_ops.tasks.corpus.records import CHAT, WORDS, Record, text_form
from saliency_ops.tasks.settings import Reading

PARTS = ("text", "text_pair", "image", "mask", "label", "served", "id", "rationale")
INPUTS = {"text": "the text", "text_pair": "a second text", "image": "images"}  # the parts that no file may lack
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
    served: str | None
    id: str | None
    rationale: str | None
    keep: dict[str, str | None]  # by the name that was asked for

    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*(getattr(self, part) for part in PARTS), *self.keep.values()])))


def find_columns(reading: Reading, inputs: dict[str, str], names: Sequence[str], file: str) -> Columns:
    """All but the label and the served answer, which `label_columns` and `served_columns` find."""
    found = dict[str, str | None].fromkeys(PARTS, None)
    found |= {part: find_column(asked, part, names, file) for part, asked in inputs.items()}
    found |= {part: find_if_present(getattr(reading, part), part, names, file) for part in ("mask", "id", "rationale")}
    return Columns(**found, keep={name: find_if_present(name, "keep", names, file) for name in sorted(reading.keep)})


def matches(asked: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name == asked] or [name for name in names if fold(name) == fold(asked)]


def find_if_present(asked: str | None, option: str, names: Sequence[str], file: str) -> str | None:
    if len(found := matches(asked, names) if asked else []) > 1:
        raise InputError(f"{file} has {len(found)} columns named {asked!r}. Rename all but the one for {flag(option)}.")
    return found[0] if found else None


def find_column(asked: str, option: str, names: Sequence[str], file: str) -> str:
    if (found := find_if_present(asked, option, names, file)) is None:
        hint = " Put a text in 'single quotes'." if option == "where" else ""
        raise InputError(f"{file} has no column {asked!r} for {flag(option)}. {choices(asked, names)}{hint}")
    return found


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def guess_inputs(names: Sequence[str], head: Sequence[Record], file: str) -> dict[str, str]:
    """The columns for --text, for --text and --text-pair, or for --image."""
    pairs = [pair for first, second in _PAIRS for pair in product(matches(first, names), matches(second, names))]
    if len(pairs) == 1 and (fold(pairs[0][0]) == "text" or not matches("text", names)):
        return {"text": pairs[0][0], "text_pair": pairs[0][1]}
    images = [name for name in names if any(_is_image(record.values.get(name)) for record in head)]
    if not known(TEXT_NAMES, names) and len(found := known(_IMAGE_NAMES, images)) == 1:
        return {"image": found[0]}
    return {"text": guess_text(names, head, file)}


def guess_text(names: Sequence[str], head: Sequence[Record], file: str) -> str:
    cells = {name: [record.get(name) for record in head] for name in names}
    flat = [name for name in names if not _holds_objects(cells[name])]
    prose = [name for name in flat if is_prose(cells[name]) and name != "system"]
    inner = [name for name in flat if "." in name and known(TEXT_NAMES, [name.rpartition(".")[2]])]
    usual = known(TEXT_NAMES, flat) or (inner if all("." in name for name in prose) else [])
    chats = [name for name in flat if text_form(name, head) == CHAT]
    words = [name for name in known(("tokens", "words"), flat) if text_form(name, head) == WORDS]
    free = [name for name in flat if fold(name) not in (*LABEL_NAMES, "id")]
    strings = {name: "".join(each for each in cells[name] if isinstance(each, str)) for name in free}
    worded = [name for name in free if any(map(str.isalpha, strings[name]))]
    candidates = usual or (prose if len(prose) == 1 else chats or words or prose) or worded or names
    if len(candidates) > 1:
        listed = ", ".join(dict.fromkeys(names))
        raise InputError(f"Which column of {file} holds the text? Pass --text, or --image, with one of: {listed}.")
    return candidates[0]


def _holds_objects(cells: Sequence[object]) -> bool:
    """A stray object among texts is one bad row, and must not have all the others read by its fields."""
    return sum(isinstance(cell, dict) for cell in cells) > sum(isinstance(cell, str) for cell in cells)


def looks_like_data(header: Sequence[str]) -> bool:
    """Whether a first row, none of whose cells is a usual name for a text, reads as a record."""
    is_value = [len(cell.split()) > _WORDS_IN_PROSE or cell.strip().isdecimal() for cell in header]
    return any(is_value) and not known((*TEXT_NAMES, *SURVEY_IDS), header)


def known(usual: Sequence[str], names: Sequence[str]) -> list[str]:
    return matches(usual[0], names) or [name for name in names if fold(name) in usual]


def _is_image(cell: object) -> bool:
    """A path, bytes, or the pair of them that `datasets` writes."""
    is_path = isinstance(cell, str) and cell.strip().lower().endswith(SUFFIXES)
    return is_path or isinstance(cell, bytes) or (isinstance(cell, dict) and cell.keys() == {"bytes", "path"})


def is_prose(values: Sequence[object]) -> bool:
    lengths = [len(value.split()) for value in values if isinstance(value, str)]
    return bool(lengths) and sum(lengths) >= _WORDS_IN_PROSE * len(lengths)
