"""Grow a salient word into the phrase that it mostly comes in, such as `afp` into `(AFP) AFP -`."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from saliency_ops.problems.cues import Splitter, has_markup, name_of, pattern_of
from saliency_ops.problems.words import normalise, word_spans

_LEAST_SHARE = 0.5  # of a word's saliency must fall inside the phrase
_MOST_WORDS = 48  # enough for a signature, in which every piece of an address and every sign is a word
_SENTENCE_ENDS = (".", "!", "?", "。")  # before a phrase, these belong to the text that it follows
_LEAST_SURPRISE = 10  # in nats. Chance gives a word so steady a neighbour about once in 20,000 tries
# One word with only common words around it, as in "the worst", is no phrase. A common word makes up this share of all
# words, and is this much more frequent than the phrase's rarest.
_COMMON, _TIMES_AS_COMMON = 0.01, 3


class Passage:
    """The text around an occurrence of the word, with the word's share of that document's saliency."""

    def __init__(self, text: str, share: float, split: Splitter = word_spans) -> None:
        self.text, self.share, self.spans = text, share, list(split(text))
        self.words = [normalise(text[start:end]) for start, end in self.spans]

    def starts(self, phrase: list[str]) -> list[int]:
        return [index for index in range(len(self.words)) if self.words[index : index + len(phrase)] == phrase]

    def longer(self, phrase: list[str]) -> set[tuple[str, ...]]:
        """The phrase with one more word on either side, in each way that this passage has it."""
        size = len(phrase) + 1
        found = (self.words[max(at, 0) : at + size] for start in self.starts(phrase) for at in (start - 1, start))
        return {tuple(words) for words in found if len(words) == size}

    def typed(self, phrase: list[str]) -> list[str]:
        return [self.text[self.spans[at][0] : self.spans[at + len(phrase) - 1][1]] for at in self.starts(phrase)]


@dataclass(frozen=True)
class Grown:
    name: str
    words: list[str]
    share: float  # of the word's passages that have the whole phrase


def grow(word: str, passages: Sequence[Passage], frequencies: Mapping[str, float]) -> Grown | None:
    """`frequencies` are shares of all words, and leave out the words that are too rare to be named."""
    phrase = [word]
    while len(phrase) < _MOST_WORDS and (longer := _longer(phrase, passages, frequencies)):
        phrase = longer
    while phrase[0] != word and phrase[0] in _SENTENCE_ENDS:
        phrase = phrase[1:]
    spellings = Counter(name_of(typed) for each in passages for typed in each.typed(phrase)[:1])
    if len(phrase) == 1 or pattern_of(name := spellings.most_common(1)[0][0]):
        return None
    common = max(_COMMON, _TIMES_AS_COMMON * min(frequencies[each] for each in phrase))
    uncommon = [each for each in phrase if frequencies[each] < common]
    is_only_the_word = len(phrase) <= 3 and len(uncommon) == 1 and not has_markup(name)
    return None if is_only_the_word else Grown(name, phrase, spellings.total() / len(passages))


def _longer(phrase: list[str], passages: Sequence[Passage], frequencies: Mapping[str, float]) -> list[str] | None:
    shares = defaultdict[tuple[str, ...], list[float]](list)
    for passage in passages:
        for words in passage.longer(phrase):
            shares[words].append(passage.share)
    holder_count = sum(1 for passage in passages if passage.starts(phrase))
    for words in sorted(shares, key=lambda each: (-sum(shares[each]), each)):
        added, count = words[0] if list(words[1:]) == phrase else words[-1], len(shares[words])
        if sum(shares[words]) < _LEAST_SHARE * sum(passage.share for passage in passages):
            break
        if added in frequencies and count * math.log(count / holder_count / frequencies[added]) >= _LEAST_SURPRISE:
            return list(words)
    return None
