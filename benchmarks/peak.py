"""The machine's best large matrix product."""

from functools import partial

import torch
from timing import race

from saliency_ops.engine.hardware import DTYPES, fp32_products
from saliency_ops.engine.layers import Linear


def peak_flops(precision: str, device: torch.device) -> float:
    """The fastest of several rounds, by torch's own kernel or the engine's."""
    size = 8192 if device.type == "cuda" else 2048
    square = torch.randn(size, size, device=device).to(DTYPES[precision])
    kernels = {"torch": square.matmul, "engine": Linear(square, square[0], device, square.dtype)}

    def multiply(name: str) -> float:
        return float(kernels[name](square)[0, 0])  # reading a number waits for the device

    with fp32_products(precision == "tf32"):
        seconds = race({name: partial(multiply, name) for name in kernels}, rounds=7)
    return 2 * size**3 / min(min(each.values) for each in seconds.values())
