"""Plain text with a text a line, and the label that may be joined to each line."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.formats.base import CorpusFile, Reader
from saliency_ops.tasks.corpus.formats.delimited import DELIMITERS
from saliency_ops.tasks.corpus.records import Record

_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)(?:\s+,(?=\s))?\s*")
_LABEL = r"(?P<label>[+-]?\d{1,2}(\.0)?|([A-Z]{3,4}:(?=[a-z]))?[^\W\d][\w-]{0,30})"  # such as 1, spam or DESC:manner
_GAP = r"\s{1,40}((-|=>)\s{1,8})?"
_JOINED = {
    "first": re.compile(
        rf"\s*([\[(]|label=)?{_LABEL}(?P<mark>[\])]\s*|\s*([;|]+|,(?!\d))\s*|:+\s+|{_GAP})(?P<text>\S.*)"
    ),
    "last": re.compile(
        rf"(?P<text>.*?\S)(?P<mark>\s{{0,3}}([@#;|(\[]{{1,3}}|(?<!\d),)\s{{0,3}}|{_GAP}){_LABEL}[\])]?\s*"
    ),
}
_USUAL = re.compile(r"[+-]?[01](\.0)?|pos(itive)?|neg(ative)?|neu(tral)?|spam|ham|label_\d+", re.IGNORECASE)
_LEAST_SHARE, _MOST_CLASSES = 0.9, 30  # of the first lines that have a label, and of the labels among them
_FIRST_LINES, _FIRST_CHARACTERS = 20, 1 << 16  # by which a .txt file's format is told


def find_format(file: CorpusFile) -> str:
    """What a .txt file holds: people save tables and JSON under that ending too."""
    with file.open_text() as stream:
        lines = [line for line in re.split(r"[\r\n]+", stream.read(_FIRST_CHARACTERS)) if line.strip()][:_FIRST_LINES]
    if re.match(r'\s*(\[\s*)?\{\s*"', "".join(lines[:3])):
        return "jsonl"
    if lines and file.names_text([lines[0].strip('"')]):
        return "tsv"
    if any(map(_FASTTEXT.search, lines)):
        return "lines"
    for delimiter in DELIMITERS.values():
        # The header is the first line that has the delimiter. In prose, a space follows a comma.
        cells = next((line for line in lines[:4] if delimiter in line), "").split(delimiter)
        is_prose = delimiter != "\t" and any(cell.startswith(" ") for cell in cells)
        if not is_prose and file.names_text(cell.strip('"') for cell in cells):
            return "tsv" if delimiter == "\t" else "csv"
    if len(lines) > 1 and all("\t" in line.strip() for line in lines[:-1]):
        raise InputError(f"{file.name} has a tab in every line. Pass --input-format tsv, or lines to keep them.")
    return "lines"


def is_fasttext(file: CorpusFile) -> bool:
    with suppress(InputError), file.open_text() as stream:  # a fault is for the file's own row to report
        return bool(_FASTTEXT.search(stream.readline(_FIRST_CHARACTERS)))
    return False


class LinesReader(Reader):
    is_text = True

    def examine(self) -> None:
        name, self._side = self.file.name, "none"  # so that the head has whole lines
        if self.reading.line_label != "none":
            lines = [each.values["text"] for each in self.head() if each.values]
            self._side = _find_side(name, lines, self.reading.line_label)
        self.columns = ["text"] if self._side == "none" else ["text", "label"]
        if self._side != "none":
            self.form["line label"] = self._side
            self.notices.append(f"Taking a label out of each line of {name}; --line-label none leaves it.")

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        return self.by_line(lambda place, line: Record(place, self._split(line), size=len(line), line=line))

    def _split(self, line: str) -> dict[str, str | list[str]]:
        if self._side == "fastText" and (labels := _FASTTEXT.findall(line)):
            return {"text": _FASTTEXT.sub("", line).strip(), "label": labels if len(labels) > 1 else labels[0]}
        found = _JOINED[self._side].fullmatch(line) if self._side in _JOINED else None
        return {"text": found["text"], "label": found["label"]} if found else {"text": line}


def _find_side(name: str, lines: Sequence[str], asked: str) -> str:
    """Where the label is. A word that only may be one, such as the 2 of "2 days late", is refused."""
    if sum(bool(_FASTTEXT.search(line)) for line in lines) > len(lines) / 2:
        return "fastText"
    if asked != "auto":
        return asked
    doubt = None
    for side, pattern in _JOINED.items():
        found = [each for each in map(pattern.fullmatch, lines) if each and "\t" not in each["mark"]]
        labels = {each["label"] for each in found}
        are_usual = all(map(_USUAL.fullmatch, labels))  # these need not repeat, as in a quiet day's three lines
        do_repeat = len(labels) <= min(_MOST_CLASSES, len(found) / 2) or (are_usual and len(found) > 1)
        if not (found and do_repeat) or len(found) < _LEAST_SHARE * len(lines):
            continue
        is_glued = not any(" " in each["mark"] for each in found)  # as in "fine .@positive", and not "thanks @united"
        are_numbers = not any(label[0].isalpha() for label in labels)
        is_sentence = all(each["text"][0].isupper() if side == "first" else each["text"][-1] in ".!?" for each in found)
        if is_glued or all(":" in label for label in labels) or are_usual or (are_numbers and is_sentence):
            return side
        if are_numbers or (is_sentence and all(each["label"].islower() and "@" not in each["mark"] for each in found)):
            doubt = f"The {side} word of each line of {name} ({', '.join(islice(sorted(labels), 5))}) may be its label."
            doubt += f" Pass --line-label {side} if it is, or --line-label none if it is part of the text."
    if doubt:
        raise InputError(doubt)
    return "none"
