"""Integrate the gradient along a straight line, with more samples where it changes fast.

Over any stretch of the line, the scores should sum to what the target gains between the stretch's two ends. The
difference is that stretch's gap. The stretch with the largest gap is halved until the gaps are small.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from saliency_ops.basics.arrays import Doubles
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.registry import Attribution, Batch
from saliency_ops.explainers.sampling import GradientPath, along, completeness, values
from saliency_ops.problems.base import Example, Objective

TOLERANCE = 0.05  # of the gain. Sundararajan et al. advise more steps when the scores' sum is off by more than this
MOST_SAMPLES = 600  # bounds the cost of a document that never converges
# Every document starts with 4 × 6 samples, which is about the 25 that published comparisons take.
_FIRST_STRETCHES = 4
_SAMPLES_A_STRETCH = 6
_NEGLIGIBLE = 1e-5  # a gap that rounding alone can leave in float32


@dataclass(frozen=True)
class Line:
    """A straight line from a baseline to the input, and the rule by which points on it are chosen."""

    layer: int
    objective: Objective
    ends: Callable[[Example], Sequence[Tensor]]  # the baseline's (positions, features) embeddings, and the text's
    rule: Callable[[Example, int], tuple[Doubles, Doubles]]  # that many points from 0 to 1, and weights that sum to 1


@dataclass(frozen=True)
class _Span:
    """A part of one document's line, which runs from 0 to 1."""

    row: int
    start: float
    end: float

    def split(self, count: int) -> list["_Span"]:
        edges = np.linspace(self.start, self.end, count + 1).tolist()
        return [_Span(self.row, *pair) for pair in pairwise(edges)]


@dataclass(frozen=True)
class _Stretch:
    """A span with its scores, and with what the target gains from its start to its end."""

    span: _Span
    scores: Tensor
    gain: float

    @cached_property
    def gap(self) -> float:
        return float(self.scores.double().sum()) - self.gain


def integrate(batch: Batch, line: Line, samples: int | None) -> Attribution:
    """Integrate with `samples` points, or if that is None, with as many as each document needs."""
    wholes = [_Span(row, 0, 1) for row in range(len(batch.examples))]
    spans = wholes if samples else [part for whole in wholes for part in whole.split(_FIRST_STRETCHES)]
    stretches: list[list[_Stretch]] = [[] for _ in wholes]
    taken = _FIRST_STRETCHES * _SAMPLES_A_STRETCH
    while spans:
        for stretch in _integrated(batch, line, spans, samples or _SAMPLES_A_STRETCH):
            stretches[stretch.span.row].append(stretch)
        taken += 2 * _SAMPLES_A_STRETCH
        if samples or taken > MOST_SAMPLES:
            break
        spans = [half for own in stretches if _needs_more(own) for half in _pop_worst(own).span.split(2)]
    scores = pad_sequence([torch.stack([each.scores for each in own]).sum(0) for own in stretches], batch_first=True)
    return Attribution(scores, diagnostics=completeness(scores, [sum(each.gain for each in own) for own in stretches]))


def _needs_more(stretches: Sequence[_Stretch]) -> bool:
    """Whether the total gap is too large, or any single one is, since gaps of opposite signs can cancel.

    It is false for gaps that are not finite, which more samples would not mend.
    """
    gaps, gains = np.array([(each.gap, each.gain) for each in stretches]).T
    is_off = abs(gaps.sum()) > max(TOLERANCE * abs(gains.sum()), _NEGLIGIBLE)
    return bool(is_off or np.abs(gaps).max() > max(TOLERANCE * np.abs(gains).sum(), _NEGLIGIBLE))


def _pop_worst(stretches: list[_Stretch]) -> _Stretch:
    return stretches.pop(int(np.argmax([abs(each.gap) for each in stretches])))


def _integrated(batch: Batch, line: Line, spans: Sequence[_Span], samples: int) -> Iterator[_Stretch]:
    """Integrate over each span. Each is run as a document of its own, so that all of them share batches."""
    # An example equals only itself, so a copy can stand for its span.
    span_of = {replace(batch.examples[span.row]): span for span in spans}
    parts = replace(batch, examples=list(span_of), targets=[batch.targets[span.row] for span in spans])

    def ends(example: Example) -> tuple[Tensor, Tensor]:
        (empty, whole), span = line.ends(example), span_of[example]
        return torch.lerp(empty, whole, span.start), torch.lerp(empty, whole, span.end)

    def path(example: Example) -> GradientPath:
        (start, end), (fractions, weights) = ends(example), line.rule(example, samples)
        step = end - start
        points = ((float(weight), start + float(each) * step) for each, weight in zip(fractions, weights, strict=True))
        return GradientPath(points, partial(torch.linalg.vecdot, step))

    def at_ends(example: Example) -> list[Variant]:
        return [Variant(example, embeddings=each, layer=line.layer) for each in ends(example)]

    scores = along(parts, path, line.layer, line.objective).cpu()
    for span, row, (low, high) in zip(spans, scores, values(parts, at_ends, line.objective, 1), strict=True):
        yield _Stretch(span, row[: len(batch.examples[span.row])], high - low)
