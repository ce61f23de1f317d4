"""A linear layer in int8 on oneDNN, for passes that need no gradient."""

import math

import torch
from torch import Tensor

# Without VNNI, x86 adds each two products in 16 bits, which 2 × 255 × 63 just fits. Other processors get the same
# levels, so that a cluster's nodes agree. The inputs keep the eighth bit: with their outliers they need it more.
_INPUT_LEVELS, _WEIGHT_LEVELS = 255, 63
_LEAST_STEP = 1e-12  # for a row whose values are all equal
_MIXED_FEATURES = 128  # on ModernBERT-base, 32 leave half as much error again


class Int8Linear:
    """(rows, in) -> (rows, out) in float32. Each token is rounded over its own range, whatever else is in its batch.

    One outlier would take up that range. With `has_outliers`, the inputs and the weights are both rotated first, which
    spreads it over many features and leaves their product as it is.
    """

    def __init__(self, weight: Tensor, bias: Tensor, expected_rows: int, has_outliers: bool = False) -> None:
        self._rotation = _hadamard(math.gcd(weight.shape[1], _MIXED_FEATURES)) if has_outliers else None
        weight = self._rotated(weight)
        self._steps = (weight.abs().amax(1) / _WEIGHT_LEVELS).clamp_min(_LEAST_STEP)
        levels = (weight / self._steps[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, [expected_rows, weight.shape[1]])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._sums_and_bias = torch.stack([levels.sum(1) * self._steps, bias])

    def __call__(self, rows: Tensor) -> Tensor:
        """A row is about `least + step × levels`. oneDNN takes one scale for all rows, so those two come in after."""
        rows = self._rotated(rows)
        least = rows.amin(1, keepdim=True)
        step = ((rows.amax(1, keepdim=True) - least) / _INPUT_LEVELS).clamp_min_(_LEAST_STEP)
        levels = (rows - (least - step / 2)).div_(step).to(torch.uint8)  # the cast rounds down, hence the half step
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._steps, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return products.mul_(step).addmm_(torch.cat([least, torch.ones_like(least)], 1), self._sums_and_bias)

    def _rotated(self, rows: Tensor) -> Tensor:
        if self._rotation is None:
            return rows
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)


def _hadamard(size: int) -> Tensor:
    """An orthogonal matrix whose entries are all of one magnitude. The size is a power of two."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix) / math.sqrt(2)
    return matrix
