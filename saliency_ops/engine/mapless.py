"""Gates on a long text, where the tuned engine borrows the general one's attention, which needs no map."""

import torch
from torch import Tensor
from transformers import AttentionInterface

from saliency_ops.engine.attention import NAME, Pass, current_pass
from saliency_ops.engine.packing import Packing
from saliency_ops.engine.positions import Placing
from saliency_ops.engine.trace import Tape


def gated_without_map(
    block: int, query: Tensor, key: Tensor, value: Tensor, packing: Packing, placing: Placing, tape: Tape
) -> Tensor:
    """(batch, heads, columns, width), like the operands."""
    mask, masks = None, packing.masks
    if (allowed := packing.allowed(placing)) is not None:
        if id(allowed) not in masks:
            additive = torch.where(allowed, 0, torch.finfo(torch.float32).min)
            masks[id(allowed)] = allowed, additive.expand(-1, -1, query.shape[2], -1)
        mask = masks[id(allowed)][1]
    outer = current_pass.set(Pass(tape, packing.grid, {}, block=block, masks=masks))
    try:
        mixed: Tensor = AttentionInterface()[NAME](None, query, key, value, mask)[0]
    finally:
        current_pass.reset(outer)
    return mixed.transpose(1, 2)
