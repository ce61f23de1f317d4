"""Sentences: spans of the text that do not depend on the tokenizer. This module imports no torch."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import sentencex

# Its English rules also know the sentence marks of other scripts, such as 。 and ।.
_LANGUAGE = "en"
# On Chinese the library's time grows with the square of the length, so it is given this many characters at once.
_AT_ONCE = 2000
_CONTEXT = 100  # characters. A boundary that is nearer to where a text was cut may be an effect of the cut

_OPENING, _CLOSING, _STRAIGHT = "([{“‘„‚«‹「『（《〈【", ")]}”’»›」』）》〉】", "\"'`"
_MARKS = re.escape(_OPENING + _CLOSING + _STRAIGHT)
_NEVER_LAST = "|".join(
    rf"(?<=\b{each}\.)" for each in ("dr", "mr", "mrs", "ms", "prof", r"e\.g", r"i\.e", "vs", "approx")
)
# What the library is shown in place of some characters. Each is replaced by just one, so that offsets stay.
_STAND_INS = (
    # It would end a sentence in "Dr. Who", since "Who" often starts one.
    (re.compile(rf"\.(?:{_NEVER_LAST})", re.IGNORECASE), ","),
    (re.compile(rf"[.!?](?=[{_MARKS}]{{1,3}} [a-z])"), ","),  # "Why?" he asked
    # It ends no sentence between quotes or brackets, so a quoted review, or all from :( to :), would be a single one.
    (re.compile(rf"[{_MARKS}](?:(?<!\w['’])|(?!\w))"), " "),
    # It fails on a wide space before a full stop, and on half of a surrogate pair.
    (re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ud800-\udfff]"), " "),
)


class Sentence(NamedTuple):
    """`text[char_start:char_end]`, in which the words from `word_start` up to `word_end` start."""

    char_start: int
    char_end: int
    word_start: int
    word_end: int


def sentences_of(text: str, word_starts: Sequence[int]) -> list[Sentence]:
    """Those that hold one of these words, which are the ones that the model read. Each word is in just one."""
    if not (spans := sentence_spans(text)):
        return []
    firsts = [0, *(bisect_left(word_starts, start) for start, _ in spans[1:]), len(word_starts)]
    return [Sentence(*span, *words) for span, words in zip(spans, pairwise(firsts), strict=True) if words[0] < words[1]]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, as Python slices the text. Only white space lies between them.

    Decimals, initials and usual abbreviations end no sentence, and neither does a single line break in running text.
    """
    spans = []
    for start, end in pairwise([0, *_boundaries(text), len(text)]):
        if piece := text[start:end].rstrip():
            spans.append((start + len(piece) - len(piece.lstrip()), start + len(piece)))
    return spans


def _boundaries(text: str) -> Iterator[int]:
    shown, last = text, 0
    for pattern, stand_in in _STAND_INS:
        shown = pattern.sub(stand_in, shown)
    for first in range(0, len(text), _AT_ONCE):
        start = max(0, first - _CONTEXT)
        for each in _starts(shown[start : first + _AT_ONCE + _CONTEXT]):
            if max(first, last + 1) <= start + each < min(first + _AT_ONCE, len(text)):
                yield (last := _with_opening_marks(text, start + each, last))


def _starts(text: str) -> list[int]:
    try:
        return [each["start_index"] for each in sentencex.get_sentence_boundaries(_LANGUAGE, text)]
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # a slip in its Rust code, whose class cannot be imported
            raise
        return []  # one odd text must not stop an audit


def _with_opening_marks(text: str, start: int, least: int) -> int:
    """Where a sentence starts, with the quotes and brackets that the library took for spaces."""
    first = start
    while first > least + 1 and text[first - 1] in _OPENING + _STRAIGHT:
        first -= 1
    is_closing = not text[first - 1].isspace() and text[first] in _STRAIGHT
    return start if is_closing else first
