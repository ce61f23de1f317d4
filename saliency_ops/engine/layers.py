"""Frozen layers, each on the fastest kernel that the device has."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import ACT2FN

from saliency_ops.engine.hardware import prefers_onednn
from saliency_ops.engine.int8 import Int8Linear

Layer = Callable[[Tensor], Tensor]

_EXPECTED_ROWS = 1024  # a CPU's usual batch. It is only a hint to oneDNN


class Linear:
    """(rows, in) -> (rows, out), with no gradient for the weights. For oneDNN they are packed once."""

    def __init__(
        self, weight: Tensor, bias: Tensor, device: torch.device, dtype: torch.dtype, has_outliers: bool = False
    ) -> None:
        self._has_outliers = has_outliers
        self.weight = weight.detach().to(device, dtype).contiguous()
        self.bias = bias.detach().to(device, dtype).contiguous()
        self._is_onednn = prefers_onednn(device, dtype)
        self._is_emulated = device.type == "cpu" and dtype.itemsize == 2 and not self._is_onednn

    @classmethod
    def of(cls, *modules: Any, device: torch.device, dtype: torch.dtype, has_outliers: bool = False) -> "Linear":
        """One product that gives the outputs of several linear modules side by side."""
        weights = [each.weight for each in modules]
        biases = [torch.zeros_like(each.weight[:, 0]) if each.bias is None else each.bias for each in modules]
        weight = weights[0] if len(weights) == 1 else torch.cat(weights)
        return cls(weight, torch.cat(biases), device, dtype, has_outliers)

    def __call__(self, rows: Tensor) -> Tensor:
        if self._is_emulated:
            return functional.linear(rows.float(), *self._widened).to(rows.dtype)
        if not self._is_onednn:
            return functional.linear(rows, self.weight, self.bias)
        result: Tensor = _PackedProduct.apply(rows, self)  # type: ignore[no-untyped-call]
        return result

    @cached_property
    def _widened(self) -> tuple[Tensor, Tensor]:
        """The weights in float32, for a CPU with no half precision. torch's own emulation takes five times as long."""
        return self.weight.float(), self.bias.float()

    @cached_property
    def in_int8(self) -> Int8Linear:
        return Int8Linear(self.weight, self.bias, _EXPECTED_ROWS, self._has_outliers)

    @cached_property
    def packed(self) -> Tensor:
        return _pack(self.weight)

    @cached_property
    def packed_transpose(self) -> Tensor:
        return _pack(self.weight.T.contiguous())


def _pack(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, _EXPECTED_ROWS)
    return packed


def _product(rows: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows.contiguous(), packed, bias, "none", [], "")
    return result


class _PackedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, layer: Linear) -> Tensor:
        ctx.layer = layer
        return _product(rows, layer.packed, layer.bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return _product(grads[0], ctx.layer.packed_transpose, None), None


def fused_attention(query: Tensor, key: Tensor, value: Tensor, allowed: Tensor | None, scale: float | None) -> Tensor:
    """Attention in one kernel. On a CPU it runs in float32 if gradients are needed, since that is faster."""
    if value.requires_grad and query.device.type == "cpu":
        with torch.autocast("cpu", enabled=False):
            wide = query.float(), key.float(), value.float()
            return functional.scaled_dot_product_attention(*wide, allowed, scale=scale).to(value.dtype)
    if allowed is not None and allowed.is_floating_point():
        allowed = allowed.to(query.dtype)
    return functional.scaled_dot_product_attention(query, key, value, allowed, scale=scale)


def frozen(module: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    return deepcopy(module).eval().requires_grad_(False).to(device, dtype)


def frozen_stack(module: nn.Module, steps: Sequence[str], device: torch.device) -> nn.Sequential:
    """A float32 copy of the named submodules, in order. A step may also name an activation."""
    layers = [ACT2FN[step] if step in ACT2FN else module.get_submodule(step) for step in steps]
    return nn.Sequential(*[frozen(layer, device, torch.float32) for layer in layers])
