"""How the general engine gets at a checkpoint's attention: through transformers' interface, or at its dropout."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from saliency_ops.engine.gating import GatedMap
from saliency_ops.engine.layers import fused_attention
from saliency_ops.engine.trace import Tape
from saliency_ops.engine.variants import Grid

NAME = "saliency_ops"
# These take no attention function, but their maps pass through this module of each block.
DROPOUTS = {
    "deberta": "attention.self.dropout",
    "deberta-v2": "attention.self.dropout",
    "mpnet": "attention.attn.dropout",
}
_ALIGNMENT = 8  # fused kernels want a head's width to be a multiple of this
_QUERIES_AT_ONCE = 128  # so that the memory for a map grows with a text's length, and not with its square


class Keys(Enum):
    """What an attention module's keys are."""

    OWN = "own"  # the input's positions, which are its queries too
    SHIFTED = "shifted"  # an encoder-decoder's decoder reads the input one place later
    ENCODED = "encoded"  # and it looks at the encoder's output


@dataclass
class Pass:
    """The forward pass in progress, which the hooks and the attention function share."""

    tape: Tape
    grid: Grid
    keys: dict[nn.Module, Keys]  # where they are not OWN
    block: int = 0
    maps_seen: int = 0
    masks: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)  # each mask beside its widened form


current_pass: ContextVar[Pass] = ContextVar("saliency_ops_pass")


def shifted(values: Tensor) -> Tensor:
    """Move (batch, columns) one place to the right, as a decoder reads them. Its start token gets a 1."""
    return functional.pad(values[:, :-1], (1, 0), value=1)


def at_dropout(_: nn.Module, __: Any, weights: Tensor) -> Tensor:
    """A hook on the attention's dropout, which shows the map to the tape."""
    current = current_pass.get()
    attended, exact = current.grid.attended, weights.float()
    current.maps_seen += 1
    if not current.grid.attends_to_all:  # DeBERTa spreads a masked query over every column, padding included
        exact = torch.where(attended[:, None, None, :], exact, 0)
        exact = exact / exact.sum(-1, keepdim=True).clamp_min(torch.finfo(torch.float32).tiny)
    return current.tape.weights(current.block, exact).to(weights.dtype)


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    if (current := current_pass.get(None)) is None:
        return _merged(fused_attention(query, key, value, _allowed(attention_mask), scale))
    tape, keys = current.tape, current.keys.get(module, Keys.OWN)
    if keys is Keys.OWN:
        current.maps_seen += 1
    if keys is Keys.OWN and current.block in tape.needs.attention:
        scores, allowed = query @ key.mT * scale, _allowed(attention_mask)
        weights = (scores if attention_mask is None else scores + attention_mask).softmax(-1, dtype=torch.float32)
        if allowed is not None:  # a query with no key at all attends to nothing
            weights = torch.where(allowed, weights, 0)
        return _merged(tape.weights(current.block, weights).to(value.dtype) @ value)
    if tape.gates is None:
        return _merged(fused_attention(query, key, value, _allowed(attention_mask), scale))
    gates = shifted(tape.gates) if keys is Keys.SHIFTED else tape.gates
    query = query * scale
    mixed = _gated(query, key, value, _widened(current, attention_mask), gates, keys is not Keys.ENCODED)
    read = partial(_gate_effects, query.detach(), key.detach(), value.detach(), attention_mask, gates, keys)
    return _merged(tape.behind_gates(current.block, mixed, read))


def _gate_effects(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, gates: Tensor, keys: Keys, gradient: Tensor
) -> Tensor:
    """The gates' effects, given the gradient at `_gated`'s output. The map is rebuilt a few queries at a time."""
    effects = torch.zeros_like(gates)
    for start in range(0, query.shape[2], _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        scores = (query[:, :, rows].to(value.dtype) @ key.to(value.dtype).mT).float()
        softmax = (scores if mask is None else scores + mask[:, :, rows]).softmax(-1)
        if mask is not None:
            softmax = torch.where(mask[:, :, rows] == 0, softmax, 0)
        read = GatedMap(softmax, gates, None if keys is Keys.ENCODED else start).reader()
        effects += read((gradient[:, :, rows] @ value.mT).float())
    return functional.pad(effects[:, 1:], (0, 1)) if keys is Keys.SHIFTED else effects


def _allowed(mask: Tensor | None) -> Tensor | None:
    """Masks are 0 or the most negative float32, which is infinite in half precision. Fused attention takes bools."""
    return None if mask is None else mask == 0


def _merged(heads: Tensor) -> tuple[Tensor, None]:
    return heads.transpose(1, 2).contiguous(), None


def _widened(current: Pass, mask: Tensor | None) -> Tensor | None:
    """The mask with a column for `_gated`'s extra key. Blocks share it, or each would keep a copy for the way back."""
    if mask is None:
        return None
    if id(mask) not in current.masks:
        allowed = torch.cat([mask, mask.diagonal(0, 2, 3)[..., None]], -1) == 0
        current.masks[id(mask)] = mask, torch.where(allowed, 0.0, -torch.inf)
    return current.masks[id(mask)][1]


def _gated(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, gates: Tensor, is_self: bool) -> Tensor:
    """Gated attention in one fused call, so that memory grows with a text's length and not with its square.

    The gates scale the values and ride along as one more feature, which gives the normaliser. A token sees itself in
    full, so it needs its own weight as well: that is the weight of an extra key, which each query scores as its own.
    """

    def beside(features: Tensor, *more: Tensor) -> Tensor:
        joined = torch.cat([features, *(each.to(features.dtype).expand(*features.shape[:-1], 1) for each in more)], -1)
        return functional.pad(joined, (0, _ALIGNMENT - len(more)))

    def lengthened(rows: Tensor, feature: int) -> Tensor:
        extra = torch.zeros_like(rows[:, :, :1])
        extra[..., feature] = 1
        return torch.cat([rows, extra], 2)

    gates, width = gates[:, None, :, None], value.shape[-1]
    queries = beside(query, (query * key).sum(-1, keepdim=True))
    keys = lengthened(beside(key), query.shape[-1])
    values = lengthened(beside((value * gates).to(value.dtype), gates), width + 1)
    mixed = fused_attention(queries.to(value.dtype), keys.to(value.dtype), values, mask, 1.0).float()
    own = mixed[..., width + 1, None] * (1 - gates) if is_self else 0
    total = mixed[..., width, None] + own
    return ((mixed[..., :width] + own * value) / total.masked_fill(total == 0, 1)).to(value.dtype)


AttentionInterface.register(NAME, _attend)
# Without a mask function of the same name the mask arrives as None, and padding silently changes the logits.
AttentionMaskInterface.register(NAME, eager_mask)
