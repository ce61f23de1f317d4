"""Character offsets for a tokenizer that gives none, such as BERTweet's: its tokens are looked for in the text."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import regex

from saliency_ops.basics.arrays import Ints

_AFFIXES = regex.compile(r"^(?:##|▁|Ġ)(?=.)|(?<=.)(?:@@|</w>)$|^▁$")
_REACH = 200  # characters that may lie between two tokens that are found, as where a link became one token


def aligned(text: str, tokens: Sequence[str]) -> Ints:
    """(tokens, 2). A token that is not in the text, such as <unk>, gets what lies between those around it."""
    folded = [_folded(character) for character in text]
    letters, sources = "".join(folded), np.arange(len(text)).repeat(list(map(len, folded)))
    spans, lost, done = np.zeros((len(tokens), 2), np.int64), list[int](), 0

    def give_gap(end: int) -> None:
        spans[lost] = (done, end) if done < end else (max(done - 1, 0), max(done, 1))
        lost.clear()

    for index, token in enumerate(tokens):
        piece = _folded(_AFFIXES.sub("", token))
        start = _find(piece, letters, sources, done, after_lost=bool(lost))
        if start < 0:
            lost.append(index)
            continue
        give_gap(start)
        spans[index] = start, (done := start + len(piece))
    give_gap(len(letters))
    if not letters:
        return np.tile([0, len(text)], (len(tokens), 1))
    return np.column_stack([sources[spans[:, 0]], sources[spans[:, 1] - 1] + 1])


def _find(piece: str, letters: str, sources: Ints, start: int, after_lost: bool) -> int:
    """Where it comes next, or -1. Characters are passed over up to the start of a word, if one is within reach."""
    if not piece or (letters.startswith(piece, start) and not after_lost):
        return start if piece else -1
    found = [each.start() for each in regex.finditer(regex.escape(piece), letters, pos=start, endpos=start + _REACH)]
    later = [each for each in found if each > start]
    return next((each for each in later if sources[each] - sources[each - 1] > 1), next(iter(later or found), -1))


def _folded(text: str) -> str:
    """Without white space, case and accents, which tokenizers drop."""
    return regex.sub(r"[\s\p{M}\p{Cc}\p{Cf}]", "", unicodedata.normalize("NFKD", text).casefold())
