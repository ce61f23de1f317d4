"""Baselines that average gradients over altered embeddings."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from saliency_ops.engine.hardware import to_device
from saliency_ops.engine.variants import WORDS, Variant
from saliency_ops.explainers.gradients import absolute_shares, check_length_matters, padded_out
from saliency_ops.explainers.options import Count
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.explainers.sampling import Path, along, completeness, values
from saliency_ops.problems.base import Example, Objective

_COST = "1 pass a sample"
_NOISE = 0.01  # as a share of the range of a text's word vectors


@explainer(
    "integrated-gradients", version=1, paper="Sundararajan et al. 2017", cost=_COST, options={"samples": Count(25)}
)
def integrated_gradients(batch: Batch, samples: int) -> Attribution:
    """The logit's gradient, integrated from the padded-out text's embeddings to the text's by Gauss–Legendre."""
    nodes, weights = np.polynomial.legendre.leggauss(samples)  # on [-1, 1]

    def path(example: Example) -> Path:
        empty, whole = batch.engine.embed([padded_out(example), Variant(example)], 0)
        return _line(empty, whole, (nodes + 1) / 2, weights / 2)

    scores = along(batch, path, 0, Objective.LOGIT)
    ends = values(batch, lambda example: [padded_out(example), Variant(example)])
    return Attribution(scores, diagnostics=completeness(scores, [whole - empty for empty, whole in ends]))


@explainer("gradient-shap", version=1, paper="Lundberg and Lee 2017", cost=_COST, options={"samples": Count(5)})
def gradient_shap(batch: Batch, samples: int) -> Attribution:
    """The same integral, from random points."""

    def path(example: Example) -> Path:
        empty, whole = batch.engine.embed([padded_out(example), Variant(example)], 0)
        return _line(empty, whole, batch.generator(example).random(samples), [1 / samples] * samples)

    return Attribution(along(batch, path, 0, Objective.LOGIT))


@explainer("integrated", version=1, paper="Wallace et al. 2019", cost=_COST, options={"samples": Count(10)})
def integrated(batch: Batch, samples: int) -> Attribution:
    """The loss's gradient, integrated from zero to the word vectors by a left sum."""

    def path(example: Example) -> Path:
        (words,) = batch.engine.embed([Variant(example)], WORDS)
        return _line(torch.zeros_like(words), words, np.arange(samples) / samples, [1 / samples] * samples)

    check_length_matters(batch)
    return Attribution(absolute_shares(along(batch, path, WORDS, Objective.LOSS)))


@explainer("smooth", version=1, paper="Wallace et al. 2019", cost=_COST, options={"samples": Count(10)})
def smooth(batch: Batch, samples: int) -> Attribution:
    """The length of the loss's mean gradient around the word vectors.

    AllenNLP sums that gradient over features. Behind a LayerNorm, which ignores a shift of all features alike, the sum
    is zero but for rounding errors. Those grow with the gradient's length, which is free of the batch as they are not.
    """

    def path(example: Example) -> Path:
        (words,) = batch.engine.embed([Variant(example)], WORDS)
        generator, spread = batch.generator(example), _NOISE * (words.max() - words.min())
        noises = (generator.standard_normal(words.shape, np.float32) for _ in range(samples))
        points = ((1 / samples, words + spread * to_device(noise, words.device)) for noise in noises)
        # In float64, where the squares of a confident model's gradients do not underflow.
        return Path(points, partial(torch.linalg.vector_norm, dim=-1, dtype=torch.float64))

    return Attribution(absolute_shares(along(batch, path, WORDS, Objective.LOSS)))


def _line(start: Tensor, end: Tensor, fractions: Iterable[float], weights: Iterable[float]) -> Path:
    step = end - start
    points = ((float(weight), start + float(each) * step) for each, weight in zip(fractions, weights, strict=True))
    return Path(points, partial(torch.linalg.vecdot, step))
