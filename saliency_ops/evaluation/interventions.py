"""Take a cue out of a text, or put it into one, to see whether the prediction follows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from saliency_ops.engine.variants import Variant
from saliency_ops.problems.base import Example, Removal
from saliency_ops.problems.cues import Phrase, Span, find_in_each, phrases_at, with_phrases
from saliency_ops.problems.texts import Texts
from saliency_ops.redaction.redactor import Redacted

_FROM_THE_CUT = 0.2  # of a text that is cut. A phrase any nearer to the cut might be cut off itself


@dataclass(frozen=True)
class Document:
    row: int
    example: Example
    texts: tuple[str, ...]  # as far as the model reads them
    starts: tuple[int, ...]  # where each of those starts in its whole text
    redacted: tuple[Redacted, ...] = ()  # the whole texts, if cues are named as in their redacted form
    _found: dict[str, list[tuple[int, Span]]] = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def of(cls, row: int, example: Example, inputs: Texts, redacted: Sequence[Redacted] = ()) -> "Document":
        spans = inputs.read_spans(example)
        texts = tuple(text[start:end] for text, (start, end) in zip(example.texts, spans, strict=True))
        return cls(row, example, texts, tuple(start for start, _ in spans), tuple(redacted))

    def spans(self, word: str) -> list[tuple[int, Span]]:
        """Each round of trials asks again, and a long text has most words and is slow to search."""
        if word not in self._found:
            self._found[word] = self._find(word)
        return self._found[word]

    def _find(self, word: str) -> list[tuple[int, Span]]:
        if not self.redacted:
            return find_in_each(word, self.texts)
        return [
            (segment, (max(start - first, 0), min(end - first, len(text))))
            for segment, (text, first) in enumerate(zip(self.texts, self.starts, strict=True))
            for start, end in self.redacted[segment].find(word)
            if first < end and start < first + len(text)
        ]

    def phrases(self, words: Sequence[str]) -> list[Phrase]:
        return phrases_at(self.texts, list(map(self.spans, words)))

    def without(self, words: Sequence[str]) -> Variant:
        """Tokens are deleted, and not characters, so that no text moves up from past a cut."""
        example, removed = self.example, np.zeros(len(self.example), bool)
        assert example.offsets is not None
        found = [each for word in words for each in self.spans(word)]
        for segment, first in enumerate(self.starts):
            spans = np.array([span for own, span in found if own == segment], int).reshape(-1, 2) + first
            # A token touches the spans that start before its end, but for those that are over by its start.
            begun = np.searchsorted(np.sort(spans[:, 0]), example.offsets[:, 1])
            over = np.searchsorted(np.sort(spans[:, 1]), example.offsets[:, 0], side="right")
            removed |= example.content & (example.segments == segment) & (begun > over)
        return Variant(example, removed, Removal.DELETE)

    def with_phrases(self, phrases: Sequence[Phrase]) -> list[str]:
        return with_phrases(self.texts, [self._away_from_cuts(each) for each in phrases])

    def _away_from_cuts(self, phrase: Phrase) -> Phrase:
        start, text = self.starts[phrase.segment], self.texts[phrase.segment]
        least = _FROM_THE_CUT if start else 0
        most = 1 - _FROM_THE_CUT if start + len(text) < len(self.example.texts[phrase.segment]) else 1
        return replace(phrase, place=min(max(phrase.place, least), most))
