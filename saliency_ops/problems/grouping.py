"""Group the tokens of many texts into words at once, in arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

import numpy as np

from saliency_ops.basics.arrays import Ints
from saliency_ops.problems.words import Word, word_spans


@dataclass(frozen=True)
class Words:
    """The words of many texts, in order. Each array has an item per word."""

    owners: Ints  # which of the texts it is in
    chars: Ints  # (words, 2) its start and end in that text
    tokens: Ints  # (words, 2) the position of its first token, and the one after its last

    def listed(self) -> list[Word]:
        """The words of one text or pair."""
        return [Word(*fields) for fields in np.column_stack([self.chars, self.tokens, self.owners]).tolist()]


def group_all_tokens(texts: Sequence[str], owners: Ints, positions: Ints, offsets: Ints) -> Words:
    """Give each token to exactly one word. The arrays have an item per token, and `owners` ascend.

    A token that spans several words joins them. A token of white space goes to the word after it, or at the end
    of the text to the word before it.
    """
    read = np.zeros(len(texts), np.int64)
    np.maximum.at(read, owners, offsets[:, 1])
    found = [_spans_up_to(text, end) for text, end in zip(texts, read.tolist(), strict=True)]
    counts = np.array(list(map(len, found)), np.int64)
    spans = np.concatenate([np.empty((0, 2), np.int64), *found])

    # With the texts laid end to end, one search finds the first and the last span that each token touches.
    shifts = np.cumsum(np.maximum([0, *map(len, texts)], [0, *read]), dtype=np.int64)[:-1]
    starts, ends = spans.T + shifts.repeat(counts)
    firsts = np.searchsorted(ends, offsets[:, 0] + shifts[owners], side="right")
    lasts = np.searchsorted(starts, offsets[:, 1] + shifts[owners]) - 1
    touches = firsts <= lasts

    # Where only white space was read, the text's first word takes it.
    is_blank = (np.bincount(owners[touches], minlength=len(texts)) == 0) & (counts > 0)
    blanks = np.flatnonzero(is_blank[owners])
    firsts[blanks] = lasts[blanks] = (counts.cumsum() - counts)[owners[blanks]]
    touches[blanks] = True

    touching = np.flatnonzero(touches)
    reach = np.maximum.accumulate(lasts[touching])
    opens = firsts[touching] > np.append(-1, reach[:-1])  # it begins past every span so far, and so begins a word
    closes = np.roll(opens, -1)
    own = owners[touching[opens]]
    chars = np.column_stack([spans[firsts[touching[opens]], 0], spans[reach[closes], 1]])

    is_first, is_last = np.diff(own, prepend=-1) > 0, np.diff(own, append=len(texts)) > 0
    token_ends = positions[np.where(is_last, np.searchsorted(owners, own, side="right") - 1, touching[closes])] + 1
    token_starts = np.where(is_first, positions[np.searchsorted(owners, own)], np.roll(token_ends, 1))
    return Words(own, chars, np.column_stack([token_starts, token_ends]))


def _spans_up_to(text: str, end: int) -> Ints:
    """(words, 2) for the words that start before `end`, and in any case for the first."""
    spans = word_spans(text)
    if end < len(text) and (first := next(spans, None)):
        spans = chain([first], takewhile(lambda span: span[0] < end, spans))
    return np.fromiter(chain.from_iterable(spans), np.int64).reshape(-1, 2)
