"""Baselines that read attention maps and their gradients at the position that the head reads."""

from collections.abc import Mapping
from typing import Any

import torch

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers import maps
from saliency_ops.explainers.registry import Attribution, Batch, explainer


def _last_map(_: Mapping[str, Any], blocks: int) -> Needs:
    return Needs(attention=frozenset({blocks}))


def _every_map(_: Mapping[str, Any], blocks: int) -> Needs:
    return Needs(attention=maps.every_block(blocks))


@explainer(
    "raw-attention",
    version=1,
    paper="Qiang et al. 2022",
    cost="1 shared pass, forward only",
    needs=lambda _, blocks: Needs(attention=frozenset({blocks}), backward=False),
)
def raw_attention(batch: Batch) -> Attribution:
    """The last block's attention, averaged over heads."""
    return Attribution(maps.readout_row(batch, batch.trace.attention[batch.engine.layer_count]).mean(1))


@explainer(
    "rollout",
    version=1,
    paper="Abnar and Zuidema 2020",
    cost="1 shared pass, forward only",
    needs=lambda _, blocks: Needs(attention=maps.every_block(blocks), backward=False),
)
def rollout(batch: Batch) -> Attribution:
    """Attention followed down through the blocks, with half of it taking each residual connection."""
    return Attribution(maps.roll_out(batch, maps.head_means(batch, maps.attention), normalise=True))


@explainer("grads", version=1, paper="Qiang et al. 2022", needs=_last_map)
def grads(batch: Batch) -> Attribution:
    """The gradient of the last block's attention, averaged over heads."""
    return Attribution(maps.readout_row(batch, batch.trace.attention_grads[batch.engine.layer_count]).mean(1))


@explainer("att-grads", version=1, paper="Qiang et al. 2022", needs=_every_map)
def att_grads(batch: Batch) -> Attribution:
    """Attention × its gradient, averaged over heads and summed over blocks."""
    trace = batch.trace
    terms = [
        maps.readout_row(batch, trace.attention[block]) * maps.readout_row(batch, trace.attention_grads[block])
        for block in range(1, batch.engine.layer_count + 1)
    ]
    return Attribution(torch.stack(terms).mean(2).sum(0))


@explainer("generic-attention", version=1, paper="Chefer et al. 2021b", needs=_every_map)
def generic_attention(batch: Batch) -> Attribution:
    """The rollout of the positive part of attention × its gradient."""
    scores = maps.roll_out(batch, maps.head_means(batch, maps.positive_product), normalise=False)
    return Attribution(maps.without_readout(batch, scores))


@explainer("attention-gradcam", version=1, paper="Chefer et al. 2021", needs=_last_map)
def attention_gradcam(batch: Batch) -> Attribution:
    """Grad-CAM with the last block's heads as channels, scaled so that the whole map spans 0 to 1."""
    trace, last = batch.trace, batch.engine.layer_count
    is_real = trace.grid.visible[:, :, None] & trace.grid.visible[:, None, :]
    # Sums stand in for the means over entries and heads: the scaling takes any constant factor out.
    weights = (trace.attention_grads[last] * is_real[:, None]).sum((2, 3), keepdim=True)
    heat = (weights * trace.attention[last]).sum(1).relu()
    low = heat.masked_fill(~is_real, torch.inf).amin((1, 2))[:, None]
    span = (heat * is_real).amax((1, 2))[:, None] - low
    scores = (maps.readout_row(batch, heat) - low) / span.masked_fill(span == 0, 1)
    return Attribution(maps.without_readout(batch, scores))
