"""What this machine can do."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from saliency_ops.errors import InputError, choices

DTYPES = {"fp32": torch.float32, "tf32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def gpu_count() -> int:
    return torch.cuda.device_count()


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 runs on instructions of its own. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def prefers_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    """torch's fp32 product goes to MKL, which is as fast as any on Intel processors, and half as fast on AMD's."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    if device.type != "cpu" or not is_x86 or not torch.backends.mkldnn.is_available():
        return False
    if dtype == torch.float32:
        return not (torch.backends.mkl.is_available() and "Intel" in str(torch.cpu.get_capabilities().get("cpu_name")))
    return dtype == torch.bfloat16 and has_bf16(device)


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """From pinned memory the copy is queued. From any other it would wait for all the work before it."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


@contextmanager
def fp32_products(in_tf32: bool) -> Iterator[None]:
    """How a GPU multiplies float32 matrices. The setting is the whole process's, so the caller's is put back."""
    setting = torch.backends.cuda.matmul
    if ((before := setting.fp32_precision) == "tf32") == in_tf32:
        yield
        return
    setting.fp32_precision = "tf32" if in_tf32 else "ieee"
    try:
        yield
    finally:
        setting.fp32_precision = before


def is_out_of_memory(error: BaseException) -> bool:
    """Only a GPU's allocator has an exception of its own. The CPU's raises a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError) or "DefaultCPUAllocator" in str(error)


def resolve_precision(requested: str, device: torch.device) -> str:
    if requested == "auto":
        return "bf16" if has_bf16(device) else "fp32"
    if requested not in DTYPES:
        raise InputError(f"Unknown precision {requested!r}. {choices(requested, ['auto', *DTYPES])}")
    return requested
