"""Attentive class activation tokens (Qiang et al., 2022)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from saliency_ops.engine.trace import Needs
from saliency_ops.explainers import maps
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


def _paired_layers(states: str, blocks: int) -> range:
    return range(blocks) if states == "input" else range(1, blocks + 1)


def _needs(options: Mapping[str, Any], blocks: int) -> Needs:
    layers = frozenset(_paired_layers(options["states"], blocks))
    return Needs(layers, maps.every_block(blocks), masks_specials=options["specials"] == "masked")


@explainer(
    "attcat",
    version=1,
    paper="Qiang et al. 2022",
    options={"specials": Choice("visible", ("masked",)), "states": Choice("input", ("output",)), "terms": _TERMS},
    needs=_needs,
)
def attcat(batch: Batch, specials: str, states: str, terms: str) -> Attribution:
    """Gradient × activation of each block's input, weighted by the attention that it receives in that block."""
    pairs = zip(maps.head_means(batch, maps.attention), _paired_layers(states, batch.engine.layer_count), strict=True)
    by_layer = [maps.received(batch, attention) * batch.trace.saliency(layer) for attention, layer in pairs]
    unpaired = [] if states == "input" else [torch.zeros_like(by_layer[0])]  # so that row i is still hidden state i's
    return _summed(unpaired + by_layer, terms)


def _summed(by_layer: list[Tensor], terms: str) -> Attribution:
    layers = torch.stack(by_layer, 1)
    return Attribution(layers.sum(1), layers if terms == "layers" else None)
