"""Change a text by whole words, to see whether the prediction follows."""

import random
from collections.abc import Collection, Sequence

import numpy as np

from saliency_ops.engine.variants import Variant
from saliency_ops.problems.base import Example, Removal
from saliency_ops.problems.words import Word, is_unspaced, normalise


def without_words(example: Example, words: Sequence[Word], unwanted: Collection[str]) -> Variant:
    """Delete every occurrence of the unwanted words. Tokens are deleted, so that no text moves up from past a cut."""
    removed = np.zeros(len(example), bool)
    for word in words:
        if normalise(example.texts[word.segment][word.char_start : word.char_end]) in unwanted:
            removed[word.token_start : word.token_end] = True
    return Variant(example, removed, Removal.DELETE)


def with_phrases(example: Example, words: Sequence[Word], phrases: Sequence[tuple[int, str]], seed: str) -> list[str]:
    """The texts with each (segment, phrase) put before a random word, in the given order.

    With the same seed, every single phrase gets the same place.
    """
    texts = []
    for segment, text in enumerate(example.texts):
        own = [word for word in words if word.segment == segment]
        first, last = (own[0].char_start, own[-1].char_end) if own and example.is_truncated else (0, len(text))
        starts = [word.char_start for word in own] or [first]
        # Only after a space, so that "well-made" stays whole, or before a word of a script that has no spaces.
        gaps = [start for start in starts[1:] if text[start - 1].isspace() or is_unspaced(text[start])]
        added, generator = [phrase for each, phrase in phrases if each == segment], random.Random(seed)
        places = sorted(generator.choices([starts[0], *gaps] if gaps else starts, k=len(added)))
        pieces = [text[start:end] for start, end in zip([first, *places], [*places, last], strict=True)]
        joined = pieces[0]
        for phrase, piece in zip(added, pieces[1:], strict=True):
            joined = _join(_join(joined, phrase), piece)
        texts.append(joined)
    return texts


def _join(left: str, right: str) -> str:
    """Join two strings with a space, unless one is there already or their script is written without spaces."""
    if not left[-1:].strip() or not right[:1].strip():
        return left + right
    letters = [each for each in (left[-1], right[0]) if each.isalnum() or is_unspaced(each)]
    return left + right if letters and all(map(is_unspaced, letters)) else f"{left} {right}"
