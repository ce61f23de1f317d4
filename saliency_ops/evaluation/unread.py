"""What a model predicts for a text that it cut, once it also reads the rest."""

import math
from dataclasses import replace

import numpy as np

from saliency_ops.basics.spans import spelled
from saliency_ops.problems.base import Example, Prediction
from saliency_ops.problems.texts import Texts

MOST_WINDOWS = 8  # so that a book costs no more than an article
_CONTROL_WIDTH = 0.75  # of the part that was read. Two such windows cover it, and each keeps most of its context


def in_windows(inputs: Texts, cut: list[Example]) -> list[Example]:
    """Each whole text as `--long windows` reads it. Of a longer one's windows, some are taken at even steps."""
    windowed, examples = replace(inputs, in_windows=True), []
    for example in cut:
        (whole,) = windowed.encode([_row(example.texts)])
        chosen = np.linspace(0, len(whole.windows) - 1, min(len(whole.windows), MOST_WINDOWS)).round().astype(int)
        examples.append(replace(whole, windows=tuple(whole.windows[index] for index in chosen)))
    return examples


def read_parts_in_windows(inputs: Texts, cut: list[Example]) -> list[Example]:
    """Only what was read of each text, in shorter windows. They hold nothing new, so they show what merging does."""
    windowed, examples = replace(inputs, in_windows=True), []
    for example in cut:
        width = max(math.ceil(_CONTROL_WIDTH * example.content.sum()), len(example.texts))
        windowed.max_length = int((~example.content).sum()) + width
        examples += windowed.encode([_row(_read_parts(example))])
    return examples


def with_unread_entities(cut: Example, of_cut: Prediction, of_whole: Prediction) -> Prediction:
    """The entities of the part that was read, and those of the whole text that reach past it.

    Windows move a few of the others too, which is no loss of the cut's.
    """
    assert cut.offsets is not None
    start, end = read_start(cut), cut.offsets[cut.content][-1, 1]
    lost = [each for each in of_whole.entities or [] if each.start < start or each.end > end]
    kept = [
        one for one in of_cut.entities or [] if all(one.end <= each.start or each.end <= one.start for each in lost)
    ]
    entities = sorted(kept + lost, key=lambda each: each.start)
    return Prediction(spelled(entities), sorted({each.name for each in entities}), None, None, entities=entities)


def read_start(example: Example) -> int:
    """Where the part that was read starts in the last of its texts."""
    assert example.offsets is not None
    return int(example.offsets[example.content & (example.segments == len(example.texts) - 1)][0, 0])


def _read_parts(example: Example) -> tuple[str, ...]:
    assert example.offsets is not None
    spans = (example.offsets[example.content & (example.segments == segment)] for segment in range(len(example.texts)))
    return tuple(text[own[0, 0] : own[-1, 1]] for text, own in zip(example.texts, spans, strict=True))


def _row(texts: tuple[str, ...]) -> str | tuple[str, str]:
    return texts[0] if len(texts) == 1 else (texts[0], texts[1])
