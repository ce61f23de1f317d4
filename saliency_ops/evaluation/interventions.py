"""Take a cue out of a text, or put it into one, to see whether the prediction follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saliency_ops.engine.variants import Variant
from saliency_ops.problems.base import Example, Removal
from saliency_ops.problems.cues import Span, find, inserted, place_of
from saliency_ops.problems.texts import Texts

_FROM_THE_CUT = 0.2  # of a text that is cut. A phrase any nearer to the cut might be cut off itself


@dataclass(frozen=True)
class Phrase:
    """A cue as one document has it."""

    typed: str
    place: float
    segment: int = 0  # which text of a pair


@dataclass(frozen=True)
class Document:
    row: int
    example: Example
    texts: tuple[str, ...]  # as far as the model reads them
    starts: tuple[int, ...]  # where each of those starts in its whole text

    @classmethod
    def of(cls, row: int, example: Example, inputs: Texts) -> "Document":
        spans = inputs.read_spans(example)
        texts = tuple(text[start:end] for text, (start, end) in zip(example.texts, spans, strict=True))
        return cls(row, example, texts, tuple(start for start, _ in spans))

    def spans(self, word: str) -> list[tuple[int, Span]]:
        """The segment and the characters of each occurrence of a word, a phrase or a pattern."""
        return [(segment, span) for segment, text in enumerate(self.texts) for span in find(word, text)]

    def phrases(self, words: Sequence[str]) -> list[Phrase]:
        """The first occurrence of each of a cue's words, or none if one is missing. Neighbours are one phrase."""
        found = [self.spans(word) for word in words]
        if not all(found):
            return []
        firsts = sorted(each[0] for each in found)
        (segment, (start, end)), (last_segment, (last_start, last_end)) = firsts[0], firsts[-1]
        if segment == last_segment and not self.texts[segment][end:last_start].strip():
            firsts = [(segment, (start, last_end))]
        return [Phrase(self.texts[each][slice(*span)], place_of(span, self.texts[each]), each) for each, span in firsts]

    def without(self, words: Sequence[str]) -> Variant:
        """Tokens are deleted, and not characters, so that no text moves up from past a cut."""
        example, removed = self.example, np.zeros(len(self.example), bool)
        assert example.offsets is not None
        for segment, (start, end) in (each for word in words for each in self.spans(word)):
            starts, ends = (example.offsets - self.starts[segment]).T
            removed |= example.content & (example.segments == segment) & (starts < end) & (ends > start)
        return Variant(example, removed, Removal.DELETE)

    def with_phrases(self, phrases: Sequence[Phrase]) -> list[str]:
        texts = []
        for segment, (text, start) in enumerate(zip(self.texts, self.starts, strict=True)):
            least = _FROM_THE_CUT if start else 0
            most = 1 - _FROM_THE_CUT if start + len(text) < len(self.example.texts[segment]) else 1
            own = [(each.typed, min(max(each.place, least), most)) for each in phrases if each.segment == segment]
            texts.append(inserted(text, own))
        return texts
