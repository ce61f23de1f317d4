"""Words: spans of the text that do not depend on the tokenizer, and the tokens that make up each."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

import regex

_UNSPACED = r"[\p{Han}\p{Hiragana}]"
_LETTER = rf"[\w--{_UNSPACED}]"
_PUNCTUATION = r"[[\p{P}\p{S}]--[_\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]]"
# A run of punctuation is one word because byte-level BPE has single tokens such as `."`.
_WORD = regex.compile(
    rf"{_UNSPACED}\p{{M}}*|{_LETTER}+(?:['’]{_LETTER}+)*|{_PUNCTUATION}[{_PUNCTUATION}\p{{M}}]*|(?=\S)\X",
    flags=regex.VERSION1,
)
# A tokenizer that drops these, or reads them as spaces, has them inside its tokens. Joiners are part of a spelling.
_INVISIBLE = regex.compile(r"[\p{Bidi_Control}\N{SOFT HYPHEN}\N{ZERO WIDTH SPACE}\N{WORD JOINER}\uFEFF]")


@dataclass
class Word:
    """`text[char_start:char_end]`, made of the tokens at positions `token_start` up to `token_end`."""

    char_start: int
    char_end: int
    token_start: int
    token_end: int
    segment: int = 0  # which text of a pair


def normalise(word: str) -> str:
    """The form under which a word is counted."""
    visible = word if word.isascii() else _INVISIBLE.sub("", word).strip() or word
    return unicodedata.normalize("NFC", visible.lower()).replace("’", "'")


def split_words(text: str) -> list[str]:
    return [normalise(word) for word in _WORD.findall(text)]


def distinct_words(text: str) -> set[str]:
    return {normalise(word) for word in set(_WORD.findall(text))}


def group_tokens(text: str, tokens: Iterable[tuple[int, int, int]], segment: int = 0) -> list[Word]:
    """Give each (position, char_start, char_end) token to exactly one word.

    A token that spans several words joins them. A token of white space goes to the word after it, or at the end
    of the text to the word before it.
    """
    tokens = list(tokens)
    read = max((end for _, _, end in tokens), default=0)
    matches = list(takewhile(lambda match: match.start() < read, _WORD.finditer(text)))
    starts, ends = [match.start() for match in matches], [match.end() for match in matches]
    words: list[Word] = []
    for position, start, end in tokens:
        first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
        if last < first:
            continue
        if words and starts[first] < words[-1].char_end:
            words[-1].char_end, words[-1].token_end = max(ends[last], words[-1].char_end), position + 1
        else:
            token_start = words[-1].token_end if words else tokens[0][0]
            words.append(Word(starts[first], ends[last], token_start, position + 1, segment))
    if words:
        words[-1].token_end = tokens[-1][0] + 1
    return words
