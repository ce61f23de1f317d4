"""Words: spans of the text that do not depend on the tokenizer, and the tokens that make up each."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile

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
    visible = word if word.isascii() else _INVISIBLE.sub("", word).strip() or word
    return unicodedata.normalize("NFC", visible.lower()).replace("’", "'")


def is_unspaced(text: str) -> bool:
    """Whether it holds a letter of Chinese, Japanese, Thai, Lao, Khmer or Burmese."""
    return _UNSPACED_LETTER.search(text) is not None


def word_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each word. ICU's dictionaries find them in scripts without spaces."""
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


def group_tokens(text: str, tokens: Iterable[tuple[int, int, int]], segment: int = 0) -> list[Word]:
    """Give each (position, char_start, char_end) token to exactly one word.

    A token that spans several words joins them. A token of white space goes to the word after it, or at the end
    of the text to the word before it.
    """
    tokens = list(tokens)
    read = max((end for _, _, end in tokens), default=0)
    spans = list(takewhile(lambda span: span[0] < read, word_spans(text)))
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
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
    elif tokens and (span := next(iter(word_spans(text)), None)):  # only white space was read
        words.append(Word(*span, tokens[0][0], tokens[-1][0] + 1, segment))
    return words
