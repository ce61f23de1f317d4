"""AttnLRP's and LibraGrad's backward rules. Each leaves its layer's forward value as it is."""

from typing import Any

import torch
from torch import Tensor

from saliency_ops.engine.layers import Layer
from saliency_ops.engine.trace import Rules

_NEARLY_ZERO = -1e-10  # stands in for an input of 0, which half precision does hit, so that f(x) / x takes its limit


def normalise(norm: Any, states: Tensor, rules: Rules) -> Tensor:
    """A LayerNorm, whose divisor is a constant under either set of rules."""
    result: Tensor = norm(states) if rules is Rules.GRADIENT else _ConstantDivisor.apply(states, norm)  # type: ignore[no-untyped-call]
    return result


def activate(function: Layer, inputs: Tensor, rules: Rules) -> Tensor:
    """An activation f, which under either set of rules is the product of x and the constant f(x) / x."""
    if rules is Rules.GRADIENT:
        return function(inputs)
    wide = inputs.detach().float()
    wide = wide.masked_fill(wide == 0, _NEARLY_ZERO)
    return _with_slope(inputs, function(inputs.detach()), (function(wide) / wide).to(inputs.dtype))


def attention_operands(query: Tensor, key: Tensor, value: Tensor, rules: Rules) -> tuple[Tensor, Tensor, Tensor]:
    """AttnLRP halves the gradient at each of attention's two products. To LibraGrad the map is a constant."""
    if rules is Rules.LIBRA:
        return query.detach(), key.detach(), value
    if rules is Rules.ATTNLRP:
        # The query and the key lie behind both products, and the value behind one.
        return _scaled(query, 0.25), _scaled(key, 0.25), _scaled(value, 0.5)
    return query, key, value


def lone_operand(operand: Tensor, rules: Rules) -> Tensor:
    """A query or key of `attention_operands`, for a product with a constant. That is linear, so it is not halved."""
    return _scaled(operand, 2) if rules is Rules.ATTNLRP else operand


def multiply(left: Tensor, right: Tensor, rules: Rules) -> Tensor:
    """A gated MLP's product. Either factor accounts for all of it, so both sets of rules halve the gradient."""
    return left * right if rules is Rules.GRADIENT else _scaled(left * right, 0.5)


def _scaled(inputs: Tensor, slope: float) -> Tensor:
    return _with_slope(inputs, inputs.detach(), inputs.new_full((), slope))


def _with_slope(inputs: Tensor, outputs: Tensor, slope: Tensor) -> Tensor:
    result: Tensor = _GivenSlope.apply(inputs, outputs, slope)  # type: ignore[no-untyped-call]
    return result


class _GivenSlope(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, outputs: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(slope)
        return outputs

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return grads[0] * ctx.saved_tensors[0], None, None


class _ConstantDivisor(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, norm: Any) -> Tensor:
        outputs, _, inverse = torch.native_layer_norm(states, norm.normalized_shape, norm.weight, norm.bias, norm.eps)
        ctx.save_for_backward(norm.weight, inverse)
        return outputs

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        weight, inverse = ctx.saved_tensors
        scaled = grads[0].float() * weight * inverse
        return (scaled - scaled.mean(-1, keepdim=True)).to(grads[0].dtype), None
