"""Baselines that read attention maps and their gradients at the position that the head reads."""

from collections.abc import Mapping
from typing import Any

import torch

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers import maps
from saliency_ops.explainers.options import Block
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
    options={"start": Block(1)},
    needs=lambda options, blocks: Needs(attention=frozenset(range(options["start"], blocks + 1)), backward=False),
)
def rollout(batch: Batch, start: int) -> Attribution:
    """Attention followed down through the blocks, with half of it taking each residual connection."""
    by_block = maps.head_means(batch, maps.attention, range(start, batch.engine.layer_count + 1))
    own, rest = maps.roll_out(batch, by_block, normalise=True)
    return Attribution(own + rest)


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
    _, scores = maps.roll_out(batch, maps.head_means(batch, maps.positive_product), normalise=False)
    return Attribution(maps.without_readout(batch, scores))


@explainer("attention-gradcam", version=1, paper="Chefer et al. 2021", needs=_last_map)
def attention_gradcam(batch: Batch) -> Attribution:
    """Grad-CAM with the last block's heads as channels, scaled so that the whole map spans 0 to 1.

    On an image the authors take only the readout's row over the patches, both for the weights and for the scale.
    """
    trace, last = batch.trace, batch.engine.layer_count
    attention, gradient = trace.attention[last], trace.attention_grads[last]
    is_real = trace.grid.visible[:, :, None] & trace.grid.visible[:, None, :]
    if is_image := batch.examples[0].patch_grid is not None:
        attention, gradient = (maps.readout_row(batch, each)[:, :, None] for each in (attention, gradient))
        is_real = maps.content(batch)[:, None]
    # Sums stand in for the means over entries and heads: the scaling takes any constant factor out.
    weights = torch.where(is_real[:, None], gradient, 0).sum((2, 3), keepdim=True)
    heat = (weights * attention).sum(1).relu()
    low = heat.masked_fill(~is_real, torch.inf).amin((1, 2))[:, None]
    span = torch.where(is_real, heat, 0).amax((1, 2))[:, None] - low
    scores = ((heat[:, 0] if is_image else maps.readout_row(batch, heat)) - low) / span.masked_fill(span == 0, 1)
    return Attribution(maps.without_readout(batch, scores))
