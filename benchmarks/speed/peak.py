"""Large matrix products, to race beside the engine. The better of their medians is the machine's peak."""

from collections.abc import Mapping
from functools import partial

import torch

from benchmarks.common.timing import Rounds
from saliency_ops.engine.hardware import DTYPES, fp32_products
from saliency_ops.engine.layers import Linear

_REPEATS = 3


class Peak:
    def __init__(self, precision: str, device: torch.device) -> None:
        self._size, self._in_tf32 = 8192 if device.type == "cuda" else 2048, precision == "tf32"
        self._square = square = torch.randn(self._size, self._size, device=device).to(DTYPES[precision])
        kernels = {"torch": square.matmul, "engine": Linear(square, square[0], device, square.dtype)}
        self.contenders = {
            f"{name}'s {precision} product": partial(self._multiply, each) for name, each in kernels.items()
        }

    def _multiply(self, kernel: Linear) -> float:
        with fp32_products(self._in_tf32):
            return float(sum(kernel(self._square)[0, 0] for _ in range(_REPEATS)))  # reading it waits for the device

    def flops(self, seconds: Mapping[str, Rounds]) -> float:
        return _REPEATS * 2 * self._size**3 / min(seconds[name].median for name in self.contenders)
