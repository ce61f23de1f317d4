"""A linear layer in int8 on oneDNN, for passes that need no gradient."""

import torch
from torch import Tensor

# Without VNNI, x86 adds each two products in 16 bits, which 2 × 255 × 63 just fits. Other processors get the same
# levels, so that a cluster's nodes agree. The inputs keep the eighth bit: with their outliers they need it more.
_INPUT_LEVELS, _WEIGHT_LEVELS = 255, 63
_LEAST_STEP = 1e-12  # for a row whose values are all equal


class Int8Linear:
    """(rows, in) -> (rows, out) in float32. Each token is rounded over its own range, whatever else is in its batch."""

    def __init__(self, weight: Tensor, bias: Tensor, expected_rows: int) -> None:
        self._steps = (weight.abs().amax(1) / _WEIGHT_LEVELS).clamp_min(_LEAST_STEP)
        levels = (weight / self._steps[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, [expected_rows, weight.shape[1]])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._sums_and_bias = torch.stack([levels.sum(1) * self._steps, bias])

    def __call__(self, rows: Tensor) -> Tensor:
        """A row is about `least + step × levels`. oneDNN takes one scale for all rows, so those two come in after."""
        least = rows.amin(1, keepdim=True)
        step = ((rows.amax(1, keepdim=True) - least) / _INPUT_LEVELS).clamp_min_(_LEAST_STEP)
        levels = (rows - (least - step / 2)).div_(step).to(torch.uint8)  # the cast rounds down, hence the half step
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._steps, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return products.mul_(step).addmm_(torch.cat([least, torch.ones_like(least)], 1), self._sums_and_bias)
