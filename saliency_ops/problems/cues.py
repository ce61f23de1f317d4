"""Cues in texts: where one occurs, and how to put it into another text. It needs no model.

A cue is named as in the `shortcuts` view: a word or a phrase in lower case, or a user's pattern between slashes.
A pair is two cues.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import regex

from saliency_ops.problems.words import is_unspaced, normalise, typed_words, word_spans

Span = tuple[int, int]
Splitter = Callable[[str], Iterable[Span]]  # gives a text's words
START, END = 0.0, 1.0  # places in a text. Any other place is the share of the text that comes before it

_LETTERS = regex.compile(r"[\p{L}\p{N}]+")
_MOST_NAME_WORDS = 2  # a phrase still ends a text if only a name follows it, as after "Best wishes,"
_MARKUP = regex.compile(r"[<>\[\]{}|\\=]|[&#]\w+;|\(\s?\p{L}\w*(?: \w+)?\s?\)|://|\w\.\w+/")
_LEAST_MARKUP_WORDS = 3  # as in "<", "br", "/>". Fewer, as in "<3", may well be what a person meant to say


@dataclass(frozen=True)
class Phrase:
    """A cue as one document has it."""

    typed: str
    place: float
    segment: int = 0  # which text of a pair


def has_markup(cue: str) -> bool:
    """Whether it has signs that programs and templates write: a tag, an entity, a link, or a name in brackets.

    The signs in a pattern are its syntax, and none of the text's.
    """
    return not pattern_of(cue) and _MARKUP.search(cue) is not None and len(typed_words(cue)) >= _LEAST_MARKUP_WORDS


def name_of(typed: str) -> str:
    return typed if pattern_of(typed) else " ".join(normalise(typed).split())


def pattern_of(cue: str) -> str | None:
    return cue[1:-1] if len(cue) > 2 and cue[0] == cue[-1] == "/" else None


def find(cue: str, text: str, split: Splitter = word_spans) -> list[Span]:
    """Its occurrences. A word or a phrase matches whole words in any case, however its punctuation is spaced."""
    if pattern := pattern_of(cue):
        return [match.span() for match in regex.finditer(pattern, text) if match[0].strip()]
    wanted = typed_words(cue)
    letters = "".join(wanted)
    if not letters or letters not in "".join(normalise(text).split()):
        return []
    spans, found = list(split(text)), list[Span]()
    words = [normalise(text[start:end]) for start, end in spans]
    for first, (start, _) in enumerate(spans):
        last, joined = first, words[first]
        while joined != letters and letters.startswith(joined) and last + 1 < len(words):
            last += 1
            joined += words[last]
        overlaps = bool(found) and start < found[-1][1]
        if joined == letters and not overlaps and typed_words(text[start : spans[last][1]]) == wanted:
            found.append((start, spans[last][1]))
    return found


def find_in_each(cue: str, texts: Sequence[str]) -> list[tuple[int, Span]]:
    """The segment and the characters of each occurrence in a document's text, or in its pair of texts."""
    return [(segment, span) for segment, text in enumerate(texts) for span in find(cue, text)]


def phrases_at(texts: Sequence[str], found: Sequence[Sequence[tuple[int, Span]]]) -> list[Phrase]:
    """The first occurrence of each of a cue's words, or none if one is missing. Neighbours are one phrase."""
    if not all(found):
        return []
    firsts = sorted(each[0] for each in found)
    (segment, (start, end)), (last_segment, (last_start, last_end)) = firsts[0], firsts[-1]
    if segment == last_segment and not texts[segment][end:last_start].strip():
        firsts = [(segment, (start, last_end))]
    return [Phrase(texts[each][slice(*span)], place_of(span, texts[each]), each) for each, span in firsts]


def with_phrases(texts: Sequence[str], phrases: Sequence[Phrase]) -> list[str]:
    return [
        inserted(text, [(each.typed, each.place) for each in phrases if each.segment == segment])
        for segment, text in enumerate(texts)
    ]


def place_of(span: Span, text: str) -> float:
    before, after = text[: span[0]], text[span[1] :]
    if not before.strip():
        return START
    room = _MOST_NAME_WORDS if " " in text[span[0] : span[1]] else 0
    is_last = len(_LETTERS.findall(after)) <= min(room, len(_LETTERS.findall(before)))
    return END if is_last else len(before) / (len(before) + len(after))


def inserted(text: str, phrases: Sequence[tuple[str, float]]) -> str:
    """The text with each (phrase, place) put into the gap between words that is nearest to that place."""
    # Only after a space, so that "well-made" stays whole, or before a word of a script that has no spaces.
    gaps = [start for start, _ in word_spans(text) if start and (text[start - 1].isspace() or is_unspaced(text[start]))]
    joined, done = "", 0
    for phrase, place in sorted(phrases, key=lambda each: each[1]):
        _, gap = min((abs(each - place * len(text)), each) for each in (0, *gaps, len(text)))
        joined, done = _join(_join(joined, text[done:gap]), phrase), gap
    return _join(joined, text[done:])


def _join(left: str, right: str) -> str:
    """Join two strings with a space, unless one is there already or their script is written without spaces."""
    if not left[-1:].strip() or not right[:1].strip():
        return left + right
    letters = [each for each in (left[-1], right[0]) if each.isalnum() or is_unspaced(each)]
    return left + right if letters and all(map(is_unspaced, letters)) else f"{left} {right}"
