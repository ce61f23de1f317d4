"""Baselines that take one gradient at the input."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import WORDS, Variant
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.problems.base import Example, Objective, Removal

_EMBEDDINGS = frozenset({0})
_LEAST_EFFECT = 0.02  # if doubling the word vectors moves the embeddings by less than this share, it is only rounding


def absolute_shares(scores: Tensor) -> Tensor:
    """Each position's share of its text's absolute total, or zeros if there is none. Padding must hold zeros."""
    return scores.abs() / scores.abs().sum(-1, keepdim=True).clamp_min(torch.finfo(scores.dtype).tiny)


def padded_out(example: Example) -> Variant:
    """The baseline: every token but the special ones is the pad token, or every patch is black."""
    return Variant(example, example.content, Removal.PAD)


def check_length_matters(batch: Batch) -> None:
    """Refuse a model that normalises its word vectors at once. Gradient × word vector would be zero on it."""
    example = batch.examples[0]
    (words,) = batch.engine.embed([Variant(example)], WORDS)
    plain, doubled = batch.engine.embed([Variant(example), Variant(example, embeddings=2 * words, layer=WORDS)], 0)
    if (doubled - plain).norm() < _LEAST_EFFECT * plain.norm():
        raise InputError("Its word vectors are normalised with no position added, so gradient × word vector is zero.")


@explainer("grad-x-activation", version=1, paper="Shrikumar et al. 2016", needs=lambda *_: Needs(_EMBEDDINGS))
def grad_x_activation(batch: Batch) -> Attribution:
    """The logit's gradient × the embedding."""
    return Attribution(batch.trace.saliency(0))


@explainer(
    "simple",
    version=1,
    paper="Wallace et al. 2019",
    cost="1 shared pass, for the loss",
    needs=lambda *_: Needs(frozenset({WORDS}), objective=Objective.LOSS),
)
def simple(batch: Batch) -> Attribution:
    """The loss's gradient × the word vector."""
    check_length_matters(batch)
    return Attribution(absolute_shares(batch.trace.saliency(WORDS)))


@explainer(
    "gradient",
    version=1,
    paper="Jain et al. 2020",
    cost="1 shared pass, for the loss",
    needs=lambda *_: Needs(_EMBEDDINGS, objective=Objective.LOSS),
)
def gradient(batch: Batch) -> Attribution:
    """The probability's gradient × the embedding. That gradient is -p times the loss's, which has the same shares."""
    return Attribution(absolute_shares(batch.trace.saliency(0)))


@explainer("deeplift-shap", version=1, paper="Lundberg and Lee 2017", needs=lambda *_: Needs(_EMBEDDINGS))
def deeplift_shap(batch: Batch) -> Attribution:
    """The gradient × the embedding's distance from the mean of two baselines: DeepLIFT with no layer rescaled."""
    baselines = [
        pad_sequence(batch.engine.embed([baseline(example) for example in batch.examples], 0), batch_first=True)
        for baseline in (padded_out, _all_zero)
    ]
    distance = batch.trace.hidden[0] - torch.stack(baselines).mean(0)
    return Attribution(torch.linalg.vecdot(distance, batch.trace.hidden_grads[0]))


def _all_zero(example: Example) -> Variant:
    """The baseline in which every token id is 0, or every normalised pixel is."""
    name = "pixel_values" if example.patch_grid else "input_ids"
    return Variant(replace(example, inputs={**example.inputs, name: np.zeros_like(example.inputs[name])}))
