"""Attentive class activation tokens (Qiang et al., 2022)."""

import torch
from torch import Tensor

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers.options import Choice
from saliency_ops.explainers.registry import Attribution, Batch, explainer

_TERMS = Choice("none", ("layers",))


@explainer(
    "cat",
    version=1,
    paper="Qiang et al. 2022",
    options={"terms": _TERMS},
    needs=lambda _, blocks: Needs(hidden=frozenset(range(blocks))),
)
def cat(batch: Batch, terms: str) -> Attribution:
    """Gradient × activation of each block's input, summed."""
    return _summed([batch.trace.saliency(layer) for layer in range(batch.engine.layer_count)], terms)


@explainer(
    "attcat",
    version=1,
    paper="Qiang et al. 2022",
    options={"terms": _TERMS},
    needs=lambda _, blocks: Needs(hidden=frozenset(range(blocks)), attention=frozenset(range(1, blocks + 1))),
)
def attcat(batch: Batch, terms: str) -> Attribution:
    """Gradient × activation of each block's input, weighted by the attention that it receives in that block."""
    trace, layers = batch.trace, range(batch.engine.layer_count)
    queries = trace.grid.visible / trace.grid.visible.sum(-1, keepdim=True)
    received = [(queries[:, None] @ trace.attention[layer + 1].mean(1))[:, 0] for layer in layers]
    return _summed([received[layer] * trace.saliency(layer) for layer in layers], terms)


def _summed(by_layer: list[Tensor], terms: str) -> Attribution:
    layers = torch.stack(by_layer, 1)
    return Attribution(layers.sum(1), layers if terms == "layers" else None)
