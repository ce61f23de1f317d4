"""How the general engine gets at a checkpoint's attention: through transformers' interface, or at its dropout."""

from collections.abc import Callable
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

from saliency_ops.engine.gating import GatedMap, with_prefix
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
_FORBIDDEN = -1e30  # a mask is the most negative float32 where a key is not allowed, give or take a position's bias
_QUERIES_AT_ONCE = 128  # so that the memory for a map grows with a text's length, and not with its square


class Keys(Enum):
    """What an attention module's keys are."""

    OWN = "own"  # the input's positions, which are its queries too
    SHIFTED = "shifted"  # an encoder-decoder's decoder reads the input one place later
    ENCODED = "encoded"  # and it looks at the encoder's output
    REPLY = "reply"  # or it reads the name of a class, which has no gates


@dataclass
class Pass:
    """The forward pass in progress, which the hooks and the attention function share."""

    tape: Tape
    grid: Grid
    keys: dict[nn.Module, Keys]  # where they are not OWN
    block: int = 0
    maps_seen: int = 0
    masks: dict[int, tuple[Tensor, Tensor | None]] = field(default_factory=dict)  # each mask beside its widened form
    # For a causal model: from a module's keys, values and sliding window, those with the prefix's, and their mask.
    sight: Callable[[nn.Module, Tensor, Tensor, int | None], tuple[Tensor, ...]] | None = None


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
    position_bias: Tensor | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    current, mask = current_pass.get(None), attention_mask
    if current and current.sight:
        key, value, mask = current.sight(module, key, value, sliding_window)
    if position_bias is not None:  # T5's
        mask = position_bias.float() + (0 if mask is None else mask)
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    keys = current.keys.get(module, Keys.OWN) if current else Keys.REPLY
    is_shown = current is not None and keys is Keys.OWN and current.block in current.tape.needs.attention
    if current and keys is Keys.OWN:
        current.maps_seen += 1
    if is_shown or softcap:  # no fused kernel caps the scores, as Gemma 2 does
        scores = query @ key.mT * scale
        weights = _softmax((scores / softcap).tanh() * softcap if softcap else scores, mask)
        if current and keys is Keys.OWN:
            weights = current.tape.weights(current.block, weights)
        return _merged(weights.to(value.dtype) @ value)
    if current is None or current.tape.gates is None or keys is Keys.REPLY:
        fused = _allowed(mask) if position_bias is None else _additive(mask)
        return _merged(fused_attention(query, key, value, fused, scale))
    gates = shifted(current.tape.gates) if keys is Keys.SHIFTED else current.tape.gates
    query, is_self = query * scale, keys is not Keys.ENCODED
    mixed = _gated(query, key, value, _widened(current, mask, is_self), with_prefix(gates, key.shape[2]), is_self)
    read = partial(_gate_effects, query.detach(), key.detach(), value.detach(), mask, gates, keys)
    return _merged(current.tape.behind_gates(current.block, mixed, read))


def _softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    """A query with no key at all attends to nothing."""
    if mask is None:
        return scores.softmax(-1, dtype=torch.float32)
    return torch.where(mask > _FORBIDDEN, (scores + mask).softmax(-1, dtype=torch.float32), 0)


def _gate_effects(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, gates: Tensor, keys: Keys, gradient: Tensor
) -> Tensor:
    """The gates' effects, given the gradient at `_gated`'s output. The map is rebuilt a few queries at a time."""
    effects = torch.zeros_like(gates)
    for start in range(0, query.shape[2], _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        scores = (query[:, :, rows].to(value.dtype) @ key.to(value.dtype).mT).float()
        softmax = _softmax(scores, None if mask is None else mask[:, :, rows])
        read = GatedMap(softmax, gates, None if keys is Keys.ENCODED else start).reader()
        effects += read((gradient[:, :, rows] @ value.mT).float())
    return functional.pad(effects[:, 1:], (0, 1)) if keys is Keys.SHIFTED else effects


def _allowed(mask: Tensor | None) -> Tensor | None:
    """The most negative float32 is infinite in half precision. Fused attention takes bools."""
    return None if mask is None else mask > _FORBIDDEN


def _additive(mask: Tensor | None) -> Tensor | None:
    return None if mask is None else torch.where(mask > _FORBIDDEN, mask, -torch.inf)


def _merged(heads: Tensor) -> tuple[Tensor, None]:
    return heads.transpose(1, 2).contiguous(), None


def _widened(current: Pass, mask: Tensor | None, is_self: bool) -> Tensor | None:
    """The mask with a column for `_gated`'s extra key. Blocks share it, or each would keep a copy for the way back."""
    if mask is None:
        return None
    if id(mask) not in current.masks:
        own = mask.diagonal(mask.shape[3] - mask.shape[2], 2, 3) if is_self else mask[..., 0] - torch.inf
        current.masks[id(mask)] = mask, _additive(torch.cat([mask, own[..., None]], -1))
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
    own = slice(-query.shape[2], None)  # the keys that are the queries' own come last
    scores = (query * key[:, :, own]).sum(-1, keepdim=True) if is_self else torch.full_like(query[..., :1], -1e4)
    keys = lengthened(beside(key), query.shape[-1])
    values = lengthened(beside((value * gates).to(value.dtype), gates), width + 1)
    mixed = fused_attention(beside(query, scores).to(value.dtype), keys.to(value.dtype), values, mask, 1.0).float()
    blend, total = mixed[..., :width], mixed[..., width, None]
    if is_self:
        rest = mixed[..., width + 1, None] * (1 - gates[:, :, own])
        blend, total = blend + rest * value[:, :, own], total + rest
    return (blend / total.masked_fill(total == 0, 1)).to(value.dtype)


AttentionInterface.register(NAME, _attend)
# Without a mask function of the same name the mask arrives as None, and padding silently changes the logits.
AttentionMaskInterface.register(NAME, eager_mask)
