"""A redacted row's tokens: the real ones that the model reads, and those that are stored, one for each placeholder."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from saliency_ops.basics.arrays import Floats, Ints
from saliency_ops.problems.base import Example, Prediction
from saliency_ops.problems.texts import PLACEHOLDER_IDS
from saliency_ops.redaction.redactor import Redacted


@dataclass(frozen=True)
class Cover:
    texts: Sequence[Redacted]
    aligned: Example  # the real tokens, with offsets into the stored texts. All of a detail's have its placeholder's
    stored: Example
    firsts: Ints  # for each stored position, the first real one

    @classmethod
    def of(cls, example: Example, texts: Sequence[Redacted]) -> "Cover":
        """A token that holds any character of a detail belongs to its placeholder."""
        assert example.offsets is not None and example.segments is not None
        offsets, ids = example.offsets.copy(), example.inputs["input_ids"].copy()
        for segment, text in enumerate(texts):
            own = np.flatnonzero(example.content & (example.segments == segment))
            if text.originals:
                offsets[own], ids[own] = _covered(text, offsets[own], ids[own])
        aligned = replace(example, texts=tuple(each.stored for each in texts), offsets=offsets)
        is_same = (np.diff(offsets[:, 0]) == 0) & (np.diff(example.segments) == 0) & (np.diff(ids) == 0)
        firsts = np.flatnonzero(~np.append(False, is_same & (ids[1:] >= PLACEHOLDER_IDS)))
        columns = example.content[firsts], None, aligned.texts, example.segments[firsts], offsets[firsts]
        return cls(texts, aligned, Example({"input_ids": ids[firsts]}, *columns), firsts)

    def summed(self, scores: Floats) -> Floats:
        """(..., real positions) to (..., stored positions)."""
        return np.add.reduceat(scores, self.firsts, axis=-1)

    def spread(self, scores: Floats) -> Floats:
        """Stored scores for the real positions. A detail's tokens share its score evenly, and so rank together."""
        sizes = np.diff(self.firsts, append=len(self.aligned))
        return np.repeat(scores / sizes.astype(scores.dtype), sizes)

    def highest(self, outputs: Floats) -> Floats:
        """(real positions, ...) logits to (stored positions, ...)."""
        return np.maximum.reduceat(outputs, self.firsts)

    def restored(self, parts: Sequence[str]) -> list[str]:
        """The real texts of the parts of the stored ones that the model read, in which other words may be changed."""
        stored = self.stored
        assert stored.offsets is not None
        starts = (stored.offsets[stored.content & (stored.segments == each)][0, 0] for each in range(len(parts)))
        return [text.restored(part, start) for text, part, start in zip(self.texts, parts, starts, strict=True)]

    def prediction(self, real: Prediction) -> Prediction:
        """An answer or entities as the stored text has them."""
        stored = real.moved(self.texts[-1].to_stored)
        return replace(stored, text=self.texts[-1].stored[slice(*stored.span)]) if stored.span else stored

    def positions(self, real: range) -> range:
        """The stored positions that hold these real ones."""
        first, last = np.searchsorted(self.firsts, [real.start, real.stop - 1], "right").tolist()
        return range(first - 1, last) if real else real


def placeholder_id(placeholder: str) -> int:
    """It is in no vocabulary, and the same in every run."""
    return PLACEHOLDER_IDS + zlib.crc32(placeholder.encode()) % PLACEHOLDER_IDS


def _covered(text: Redacted, offsets: Ints, ids: Ints) -> tuple[Ints, Ints]:
    real, stored = np.array(text.real_spans), np.array(text.stored_spans)
    passed = np.searchsorted(real[:, 1], offsets[:, 0], "right")  # the details that end before each token
    following = np.minimum(passed, len(real) - 1)
    is_inside = (passed < len(real)) & (real[following, 0] < offsets[:, 1])
    moved = offsets + np.append(0, stored[:, 1] - real[:, 1])[passed, None]
    own_ids = np.array([placeholder_id(text.stored[start:end]) for start, end in text.stored_spans])
    return np.where(is_inside[:, None], stored[following], moved), np.where(is_inside, own_ids[following], ids)
