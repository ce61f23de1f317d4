"""One text's explanation, and how it looks in a notebook."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape

from saliency_ops.arrays import Floats
from saliency_ops.errors import InputError, choices
from saliency_ops.words import Word

# Orange speaks for the class and blue against it: the pair stays distinct under colour blindness.
FOR, AGAINST = (230, 159, 0), (86, 180, 233)


@dataclass(frozen=True, eq=False)
class Explanation:
    """`tokens`, `offsets` and each array of `scores` have one item per position, special tokens included."""

    text: str
    predicted: str
    probability: float
    logits: Floats
    target: str
    tokens: list[str]
    offsets: list[tuple[int, int]]
    scores: dict[str, Floats]
    is_truncated: bool
    _words: list[Word] = field(repr=False)
    layers: dict[str, Floats] = field(default_factory=dict, repr=False)  # (layers, positions), with terms=layers
    diagnostics: dict[str, dict[str, float]] = field(default_factory=dict)

    def word_scores(self, explainer: str) -> list[tuple[str, float]]:
        """Each word as typed, with the sum of its tokens' scores."""
        if explainer not in self.scores:
            raise InputError(f"There are no scores for {explainer!r}. {choices(explainer, self.scores)}")
        scores = self.scores[explainer]
        return [
            (self.text[word.char_start : word.char_end], float(scores[word.token_start : word.token_end].sum()))
            for word in self._words
        ]

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(heading(self))}</p>"]
        for explainer in self.scores:
            spans = "".join(_span(piece, strength) for piece, strength in highlights(self, explainer))
            parts.append(f'<p style="white-space:pre-wrap"><b>{escape(explainer)}</b><br>{spans}</p>')
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def heading(explanation: Explanation) -> str:
    target = "" if explanation.target == explanation.predicted else f"; explaining {explanation.target}"
    cut = f"; cut after {len(explanation.tokens)} tokens" if explanation.is_truncated else ""
    return f"Predicted: {explanation.predicted} (probability {explanation.probability:.3f}){target}{cut}"


def highlights(explanation: Explanation, explainer: str) -> Iterator[tuple[str, float]]:
    """The whole text in pieces, each with its strength from -1 to 1."""
    scored = explanation.word_scores(explainer)
    largest = max((abs(score) for _, score in scored), default=0) or 1
    done = 0
    for word, (spelling, score) in zip(explanation._words, scored, strict=True):
        yield explanation.text[done : word.char_start], 0
        yield spelling, score / largest
        done = word.char_end
    yield explanation.text[done:], 0


def _span(piece: str, strength: float) -> str:
    if not strength:
        return escape(piece)
    red, green, blue = FOR if strength > 0 else AGAINST
    return f'<span style="background:rgba({red},{green},{blue},{abs(strength):.2f})">{escape(piece)}</span>'
