"""A text for a model whose tokenizer we cannot see: each word is a position, and a variant is a text again."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from saliency_ops.basics.arrays import Bools
from saliency_ops.problems.base import Example
from saliency_ops.problems.texts import PLACEHOLDER_IDS, Texts
from saliency_ops.problems.tokenizing import Tokenized
from saliency_ops.problems.words import is_unspaced, word_spans


class WordSplitting:
    """A word's id is a checksum, since there is no vocabulary."""

    added_ids: Sequence[int] = ()

    def __call__(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Tokenized]:
        for texts in rows:
            words = [(owner, *span) for owner, text in enumerate(texts) for span in word_spans(text)]
            ids = [zlib.crc32(texts[owner][start:end].encode()) % PLACEHOLDER_IDS for owner, start, end in words]
            table = np.array(words, np.int64).reshape(-1, 3)
            yield Tokenized(texts, np.array(ids, np.int64), np.zeros(len(ids), np.int64), table[:, 0], table[:, 1:])


@dataclass
class PlainWords(Texts):
    def __post_init__(self) -> None:
        self._tokenize, self._cuts_left, self._takes_types = WordSplitting(), False, False

    def tokens(self, example: Example) -> list[str]:
        assert example.segments is not None and example.offsets is not None
        places = zip(example.segments.tolist(), example.offsets.tolist(), strict=True)
        return [example.texts[segment][start:end] for segment, (start, end) in places]

    def written(self, example: Example, removed: Bools | None) -> str | tuple[str, ...]:
        """What the function is given. With nothing removed or cut off, that is the row exactly as it was."""
        texts = example.texts
        if example.is_truncated or (removed is not None and removed.any()):
            is_kept = np.ones(len(example), bool) if removed is None else ~removed
            texts = tuple(_with_only(text, example, segment, is_kept) for segment, text in enumerate(texts))
        return texts[0] if len(texts) == 1 else texts


def _with_only(text: str, example: Example, segment: int, is_kept: Bools) -> str:
    """Of the white space around a word that goes, one stretch stays: the longest, or the one that breaks the line."""
    assert example.offsets is not None
    own = np.flatnonzero(example.segments == segment)
    pieces, gap, done = list[str](), "", int(example.offsets[own[0], 0])
    is_after_removal = False
    for (start, end), keeps in zip(example.offsets[own].tolist(), is_kept[own].tolist(), strict=True):
        space = text[done:start]
        gap = max(gap, space, key=lambda each: ("\n" in each, len(each)))
        if keeps:
            joins_words = is_after_removal and not gap and bool(pieces) and _is_letter(pieces[-1][-1], text[start])
            pieces += [" " if joins_words else gap if pieces else "", text[start:end]]
            gap = ""
        done, is_after_removal = end, not keeps
    return "".join(pieces)


def _is_letter(*characters: str) -> bool:
    """Of a script with spaces: "well-made" without its hyphen is two words, and not one."""
    return all(each.isalnum() and not is_unspaced(each) for each in characters)
