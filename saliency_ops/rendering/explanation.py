"""One input's explanation, and how it looks in a notebook."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.problems.segmenting import Sentence, sentences_of
from saliency_ops.problems.words import Word
from saliency_ops.rendering.overlays import AGAINST, FOR, overlay

if TYPE_CHECKING:
    import pandas as pd  # type: ignore[import-untyped]

EVERY_ENTITY = "entities"  # the target of a token classifier's text, unless a class was asked for
# A text with at least so many of both is long, and is shown by sentence first.
MANY_SENTENCES, MANY_WORDS = 5, 100
_LISTED_SENTENCES = 3  # for each side


class Piece(NamedTuple):
    """A stretch of a text, as it is shown."""

    text: str
    strength: float = 0  # from -1 to 1
    is_read: bool = True

    @property
    def labelled(self) -> str:
        """The text, marked in words if the model did not read it, since a pipe or a screen reader shows no colour."""
        return self.text if self.is_read else f"[not read: {self.text}]"


@dataclass(frozen=True, eq=False)
class Explanation:
    """`tokens`, `segments`, `offsets` and each array of `scores` have one item per position, special ones included."""

    text: str | None
    text_pair: str | None
    predicted: str
    predicted_classes: list[str]
    probability: float | None
    value: float | None
    answer_span: tuple[int, int] | None
    logits: Floats
    target: str
    tokens: list[str]
    segments: list[int]
    offsets: list[tuple[int, int]]
    scores: dict[str, Floats]
    is_truncated: bool
    read_spans: list[tuple[int, int]]  # for each text, the characters that the model read
    image: Image.Image | None = field(repr=False)  # as the model saw it
    _patch_grid: tuple[int, int] | None = field(repr=False)
    _words: list[Word] = field(repr=False)
    layers: dict[str, Floats] = field(default_factory=dict, repr=False)  # (layers, positions), with terms=layers
    diagnostics: dict[str, dict[str, float]] = field(default_factory=dict)
    probabilities: dict[str, float] = field(default_factory=dict)  # by class; a regression has none
    foil: str | None = None  # the class that `target` is explained against, for which the scores below zero speak
    # Of a token classifier: an explanation for each entity. The text's own `scores` are the sums of theirs.
    entities: list["Explanation"] | None = field(default=None, repr=False)
    entity: int | None = None  # in one of those, its number in the text
    span: tuple[int, int] | None = None  # and its characters

    @property
    def entity_text(self) -> str | None:
        return self.text[slice(*self.span)] if self.text and self.span else None

    def own_share(self, explainer: str) -> float | None:
        """How much of the evidence for an entity lies in its own words, from 0 to 1. None if there is none."""
        if self.span is None:
            raise InputError("Only an entity has words of its own. Use one of a token classifier's `entities`.")
        start, end = self.span
        sums = [0.0, 0.0]
        for word, (_, score) in zip(self._words, self.word_scores(explainer), strict=True):
            sums[word.char_start < end and word.char_end > start] += score
        context, own = (max(each, 0) for each in sums)
        return own / (own + context) if own + context else None

    def word_scores(self, explainer: str) -> list[tuple[str, float]]:
        """Each word as typed, with the sum of its tokens' scores. A pair's second text follows its first."""
        scores, texts = self._scores(explainer), texts_of(self)
        if not texts:
            raise InputError("An image has no words. Use patch_scores or overlay.")
        return [
            (
                texts[word.segment][word.char_start : word.char_end],
                float(scores[word.token_start : word.token_end].sum()),
            )
            for word in self._words
        ]

    def sentence_scores(self, explainer: str) -> list[tuple[str, float]]:
        """Each sentence as typed, with the sum of its words' scores. One that was not read at all is left out."""
        if not (texts := texts_of(self)):
            raise InputError("An image has no sentences. Use patch_scores or overlay.")
        scores = [score for _, score in self.word_scores(explainer)]
        return [
            (texts[segment][each.char_start : each.char_end], sum(scores[each.word_start : each.word_end]))
            for segment, each in self._sentences
        ]

    @cached_property
    def _sentences(self) -> list[tuple[int, Sentence]]:
        """Each with its segment. Its words are counted from the first text's first."""
        found, before = [], 0
        for segment, text in enumerate(texts_of(self)):
            starts = [word.char_start for word in self._words if word.segment == segment]
            for start, end, first, last in sentences_of(text, starts):
                found.append((segment, Sentence(start, end, before + first, before + last)))
            before += len(starts)
        return found

    def patch_scores(self, explainer: str) -> Floats:
        """(rows, columns) an image's scores, without those of the special positions."""
        if self._patch_grid is None:
            raise InputError("A text has no patches. Use word_scores.")
        rows, columns = self._patch_grid
        return self._scores(explainer)[-rows * columns :].reshape(rows, columns)

    def overlay(self, explainer: str) -> Image.Image:
        """The image under its heat map."""
        patches = self.patch_scores(explainer)
        assert self.image is not None
        return overlay(self.image, patches)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each word (and entity), or each patch of an image, and a column of scores for each explainer."""
        import pandas as pd

        return pd.DataFrame(self._rows())

    def _rows(self) -> list[dict[str, Any]]:
        if self.entities is not None:
            return [
                {"entity": each.entity, "target": each.target} | row for each in self.entities for row in each._rows()
            ]
        if self._patch_grid:
            patches = {explainer: self.patch_scores(explainer) for explainer in self.scores}
            return [
                {"patch_row": row, "patch_column": column}
                | {explainer: float(scores[row, column]) for explainer, scores in patches.items()}
                for row, column in np.ndindex(self._patch_grid)
            ]
        texts, words = texts_of(self), {explainer: self.word_scores(explainer) for explainer in self.scores}
        return [
            {"word": texts[word.segment][word.char_start : word.char_end], "segment": word.segment}
            | {"char_start": word.char_start, "char_end": word.char_end}
            | {explainer: scored[place][1] for explainer, scored in words.items()}
            for place, word in enumerate(self._words)
        ]

    def _sentence_rows(self) -> list[dict[str, Any]]:
        if self.entities is not None:
            return [
                {"entity": each.entity, "target": each.target} | row
                for each in self.entities
                for row in each._sentence_rows()
            ]
        texts, sentences = texts_of(self), {explainer: self.sentence_scores(explainer) for explainer in self.scores}
        return [
            {"sentence": texts[segment][start:end], "segment": segment, "char_start": start, "char_end": end}
            | {explainer: scored[place][1] for explainer, scored in sentences.items()}
            for place, (segment, (start, end, _, _)) in enumerate(self._sentences)
        ]

    def _scores(self, explainer: str) -> Floats:
        if explainer not in self.scores:
            raise InputError(f"There are no scores for {explainer!r}. {choices(explainer, self.scores)}")
        return self.scores[explainer]

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(heading(self))}</p>"]
        parts += [each._repr_html_() for each in self.entities or []]
        for explainer in self.scores if self.entities is None else ():
            lines = ["".join(map(_span, pieces)) for pieces in highlights(self, explainer)]
            shown = "<br>".join(lines) if self.image is None else _picture(self.overlay(explainer))
            if is_long(self):
                parts.append(f"<p><b>{escape(explainer)}</b></p>{_by_sentence(self, explainer)}")
                parts.append(
                    f'<details><summary>By word</summary><p style="white-space:pre-wrap">{shown}</p></details>'
                )
            else:
                parts.append(f'<p style="white-space:pre-wrap"><b>{escape(explainer)}</b><br>{shown}</p>')
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def texts_of(explanation: Explanation) -> list[str]:
    return [text for text in (explanation.text, explanation.text_pair) if text is not None]


def heading(explanation: Explanation) -> str:
    cut = f"; cut after {len(explanation.tokens)} tokens" if explanation.is_truncated else ""
    if explanation.span:
        start, end = explanation.span
        place = f"{explanation.entity_text} [{start}:{end}]"
        return f"{explanation.target}: {place} (probability {explanation.probability:.3f})"
    if explanation.entities is not None:
        listed = ", ".join(f"{each.entity_text} ({each.target})" for each in explanation.entities)
        of_class = "" if explanation.target == EVERY_ENTITY else f" of {explanation.target}"
        return f"Entities{of_class}: {listed or 'none'}{cut}"
    predicted = explanation.predicted or ", ".join(explanation.predicted_classes) or "no class"
    if explanation.probability is not None and len(explanation.predicted_classes) == 1:
        predicted += f" (probability {explanation.probability:.3f})"
    elif explanation.value is not None:
        predicted = f"{explanation.value:.4g} ({predicted})"
    target = "" if [explanation.target] == explanation.predicted_classes else f"; explaining {explanation.target}"
    if explanation.foil is not None:
        target = f"; explaining {explanation.target} rather than {explanation.foil}"
    return f"Predicted: {predicted}{target}{cut}"


def sides(explanation: Explanation) -> list[tuple[str, int]]:
    """What the scores of each sign speak for."""
    other = f"against {explanation.target}" if explanation.foil is None else f"for {explanation.foil}"
    return [(f"for {explanation.target}", 1), (other, -1)]


def is_long(explanation: Explanation) -> bool:
    """Not an entity, whose evidence is a matter of a few words however long the text is."""
    has_many_words = explanation.span is None and len(explanation._words) >= MANY_WORDS
    return has_many_words and len(explanation._sentences) >= MANY_SENTENCES


def strongest_sentences(explanation: Explanation, explainer: str) -> dict[str, list[tuple[str, float]]]:
    """For each side that has any, the strongest first."""
    ranked = sorted(explanation.sentence_scores(explainer), key=lambda each: -abs(each[1]))
    found = {side: [each for each in ranked if each[1] * sign > 0] for side, sign in sides(explanation)}
    return {side: sentences[:_LISTED_SENTENCES] for side, sentences in found.items() if sentences}


def highlights(explanation: Explanation, explainer: str, by_sentence: bool = False) -> Iterator[list[Piece]]:
    """Each whole text in pieces. A word or sentence that the cut goes through is coloured as far as it was read."""
    for segment, text in enumerate(texts_of(explanation)):
        units: Sequence[tuple[int, Word | Sentence]] = (
            explanation._sentences if by_sentence else [(word.segment, word) for word in explanation._words]
        )
        scored = explanation.sentence_scores if by_sentence else explanation.word_scores
        scores = [score for _, score in scored(explainer)]
        largest = max(map(abs, scores), default=0) or 1
        first, last = explanation.read_spans[segment]
        pieces, done = [Piece(text[:first], is_read=False)], first
        for (owner, unit), score in zip(units, scores, strict=True):
            if owner == segment:
                start, end = max(unit.char_start, first), min(unit.char_end, last)
                pieces += [Piece(text[done:start]), Piece(text[start:end], score / largest)]
                done = end
        pieces += [Piece(text[done:last]), Piece(text[last:], is_read=False)]
        yield [piece for piece in pieces if piece.text]


def _by_sentence(explanation: Explanation, explainer: str) -> str:
    parts = []
    for side, sentences in strongest_sentences(explanation, explainer).items():
        items = "".join(f"<li>{escape(sentence)} <b>{score:+.3g}</b></li>" for sentence, score in sentences)
        parts.append(f"<p>The strongest sentences {escape(side)}:</p><ol>{items}</ol>")
    lines = ["".join(map(_span, pieces)) for pieces in highlights(explanation, explainer, by_sentence=True)]
    return f'{"".join(parts)}<p style="white-space:pre-wrap">{"<br>".join(lines)}</p>'


def _span(piece: Piece) -> str:
    text = escape(piece.labelled)
    if not piece.is_read:
        return f'<span style="opacity:0.6;font-style:italic">{text}</span>'
    if not piece.strength:
        return text
    red, green, blue = FOR if piece.strength > 0 else AGAINST
    return f'<span style="background:rgba({red},{green},{blue},{abs(piece.strength):.2f})">{text}</span>'


def _picture(image: Image.Image) -> str:
    image.save(file := io.BytesIO(), "PNG")
    return f'<img alt="heat map" src="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}">'
