"""Words: spans of the text that do not depend on the tokenizer, and the tokens that make up each."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import regex

# Rises when some text would get other words. Rule 1 made a word of each Chinese character, and of each Thai clause.
RULE_VERSION = 2

# Listed by code point, so that RE2 and `regex` agree whichever version of Unicode each of them knows.
_UNSPACED_LETTERS = {
    "Thai": "\u0e01-\u0e3a\u0e40-\u0e4e",
    "Lao": "\u0e81-\u0ece\u0edc-\u0edf",
    "Burmese": "\u1000-\u103f\u1050-\u108f\u109a-\u109d\ua9e0-\ua9ef\ua9fa-\ua9fe\uaa60-\uaa76\uaa7a-\uaa7f",
    "Khmer": "\u1780-\u17d3\u17d7\u17dc\u17dd",
    "Han": "\u2e80-\u2fd5\u3005-\u3007\u3021-\u3029\u3038-\u303b\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufad9",
    "rare Han": "\U00016fe2\U00016fe3\U00016ff0-\U00016ff6\U00020000-\U0003347f",
    "kana": "\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f",
    "rare kana": "\U0001aff0-\U0001b16f\U0001f200",
}
# A letter of a script that has no spaces between its words. A text with none has the same words under rules 1 and 2.
UNSPACED = f"[{''.join(_UNSPACED_LETTERS.values())}]"

_PUNCTUATION = r"[[\p{P}\p{S}]--[_\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]]"


def _spaced_word(letter: str) -> str:
    # A run of punctuation is one word because byte-level BPE has single tokens such as `."`.
    return rf"{letter}+(?:['’]{letter}+)*|{_PUNCTUATION}[{_PUNCTUATION}\p{{M}}]*|(?=\S)\X"


_UNSPACED_LETTER = regex.compile(UNSPACED)
_UNSPACED_RUN = rf"(?P<unspaced>{UNSPACED}[{UNSPACED}\p{{M}}\p{{Join_Control}}]*)"
_WORD_OR_RUN = regex.compile(_UNSPACED_RUN + "|" + _spaced_word(rf"[\w--{UNSPACED}]"), flags=regex.VERSION1)
# What that comes to for ASCII, in which the standard library finds words several times as fast.
_ASCII_WORD = re.compile(r"\w+(?:'\w+)*|[!-/:-@\[-^`{-~]+|\S", flags=re.ASCII)
_TYPED_WORD = regex.compile(_spaced_word(rf"[\w{UNSPACED}]"), flags=regex.VERSION1)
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
    if word.isascii():
        return word.lower()
    visible = _INVISIBLE.sub("", word).strip() or word
    return unicodedata.normalize("NFC", visible.lower()).replace("’", "'")


def is_unspaced(text: str) -> bool:
    """Whether it holds a letter of Chinese, Japanese, Thai, Lao, Khmer or Burmese."""
    return _UNSPACED_LETTER.search(text) is not None


def word_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each word. ICU's dictionaries find them in scripts without spaces."""
    return map(re.Match.span, _ASCII_WORD.finditer(text)) if text.isascii() else _unicode_spans(text)


def _unicode_spans(text: str) -> Iterator[tuple[int, int]]:
    for match in _WORD_OR_RUN.finditer(text):
        if not match["unspaced"]:
            yield match.span()
            continue
        from icu4py.breakers import WordBreaker  # 40 MB, which most corpora never need

        # ICU's own offsets count UTF-16 units, so the lengths of its words are added up instead.
        lengths = map(len, WordBreaker(match[0], "root"))
        yield from pairwise(accumulate(lengths, initial=match.start()))


def split_words(text: str) -> list[str]:
    return [normalise(text[start:end]) for start, end in word_spans(text)]


def distinct_words(text: str) -> set[str]:
    return {normalise(word) for word in {text[start:end] for start, end in word_spans(text)}}


def typed_words(typed: str) -> list[str]:
    """The words that a user names in an option.

    Letters with no space between them stay together: ICU may split a word differently when it stands alone, and
    a token may have joined several words in the run.
    """
    return [normalise(word) for word in _TYPED_WORD.findall(typed)]


def group_tokens(text: str, tokens: Iterable[tuple[int, int, int]]) -> list[Word]:
    """The words of one text, from its (position, char_start, char_end) tokens."""
    import numpy as np  # which the command line does not need to start

    from saliency_ops.problems.grouping import group_all_tokens

    table = np.array(list(tokens), np.int64).reshape(-1, 3)
    return group_all_tokens([text], np.zeros(len(table), np.int64), table[:, 0], table[:, 1:]).listed()
