"""Baselines that average gradients over altered embeddings."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Doubles
from saliency_ops.engine.hardware import to_device
from saliency_ops.engine.variants import WORDS, Variant
from saliency_ops.explainers.gradients import absolute_shares, check_length_matters, padded_out
from saliency_ops.explainers.integration import Line, integrate
from saliency_ops.explainers.options import AutoCount, Count
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.explainers.sampling import GradientPath, along
from saliency_ops.problems.base import Example, Objective

_COST = "1 pass a sample"
_AS_NEEDED = {"samples": AutoCount()}
_NOISE = 0.01  # as a share of the range of a text's word vectors, as in AllenNLP


@explainer("integrated-gradients", version=2, paper="Sundararajan et al. 2017", cost=_COST, options=_AS_NEEDED)
def integrated_gradients(batch: Batch, samples: int | None) -> Attribution:
    """The logit's gradient, integrated from the padded-out text's embeddings to the text's by Gauss–Legendre."""

    def gauss_legendre(_: Example, count: int) -> tuple[Doubles, Doubles]:
        nodes, weights = np.polynomial.legendre.leggauss(count)  # on [-1, 1]
        return (nodes + 1) / 2, weights / 2

    return integrate(batch, Line(0, Objective.LOGIT, partial(_from_padding, batch), gauss_legendre), samples)


@explainer("gradient-shap", version=2, paper="Lundberg and Lee 2017", cost=_COST, options=_AS_NEEDED)
def gradient_shap(batch: Batch, samples: int | None) -> Attribution:
    """The integral of `integrated-gradients`, estimated from random points."""

    def at_random(example: Example, count: int) -> tuple[Doubles, Doubles]:
        draws = batch.generator(example).random(count)
        # With samples=auto it draws one point from each equal part of a stretch, which needs far fewer of them.
        return draws if samples else (np.arange(count) + draws) / count, np.full(count, 1 / count)

    return integrate(batch, Line(0, Objective.LOGIT, partial(_from_padding, batch), at_random), samples)


@explainer("integrated", version=2, paper="Wallace et al. 2019", cost=_COST, options=_AS_NEEDED)
def integrated(batch: Batch, samples: int | None) -> Attribution:
    """The loss's gradient, integrated from zero to the word vectors. With `samples`, by AllenNLP's left sum."""

    def from_zero(example: Example) -> list[Tensor]:
        (words,) = batch.engine.embed([Variant(example)], WORDS)
        return [torch.zeros_like(words), words]

    def evenly(_: Example, count: int) -> tuple[Doubles, Doubles]:
        offset = 0 if samples else 0.5  # midpoints need far fewer samples
        return (np.arange(count) + offset) / count, np.full(count, 1 / count)

    check_length_matters(batch)
    signed = integrate(batch, Line(WORDS, Objective.LOSS, from_zero, evenly), samples)
    return replace(signed, scores=absolute_shares(signed.scores))


@explainer("smooth", version=1, paper="Wallace et al. 2019", cost=_COST, options={"samples": Count(10)})
def smooth(batch: Batch, samples: int) -> Attribution:
    """The length of the loss's mean gradient around the word vectors.

    AllenNLP sums that gradient over features. A LayerNorm ignores a shift of all features alike, so behind one that sum
    is only rounding error, which changes with the batch. The length is what those errors grow with, and it is stable.
    """

    def path(example: Example) -> GradientPath:
        (words,) = batch.engine.embed([Variant(example)], WORDS)
        generator, spread = batch.generator(example), _NOISE * (words.max() - words.min())
        noises = (generator.standard_normal(words.shape, np.float32) for _ in range(samples))
        points = ((1 / samples, words + spread * to_device(noise, words.device)) for noise in noises)
        # In float64, where the squares of a confident model's gradients do not underflow.
        return GradientPath(points, partial(torch.linalg.vector_norm, dim=-1, dtype=torch.float64))

    return Attribution(absolute_shares(along(batch, path, WORDS, Objective.LOSS)))


def _from_padding(batch: Batch, example: Example) -> list[Tensor]:
    return batch.engine.embed([padded_out(example), Variant(example)], 0)
