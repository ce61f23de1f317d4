"""Choose the device, the precision and the kernels that suit this machine."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from saliency_ops.basics.errors import InputError, RunError, choices

DTYPES = {
    "fp32": torch.float32,
    "tf32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "int8": torch.float32,  # like tf32, it rounds only the inputs of matrix products
}
GPU_SHARE = "SALIENCY_GPU_SHARE"  # the share of a GPU that the pool gave this worker

# Not cuDNN, which torch prefers on recent cards: it builds a plan for each new shape, and every batch has a new one.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# How the CPU's allocator, the CUDA runtime and driver, cuBLAS and cuDNN say it, each in a plain RuntimeError.
_NO_MEMORY = ("DefaultCPUAllocator", "out of memory", "_ALLOC_FAILED", "_ALLOCATION_FAILED")
_AMPERE = 8  # the first compute capability with instructions for bf16 and tf32
_UNUSABLE_GPU = "This machine has a GPU that torch cannot use, most likely because its driver is too old for this torch"


@dataclass(frozen=True)
class Hardware:
    """What an audit's workers compute with."""

    precision: str
    gpu_count: int
    notices: list[str]


def workers_hardware(precision: str, gpus_per_worker: float | None) -> Hardware:
    """What workers on this machine will use. With a GPU share of 0, they run as if it had no GPU."""
    count, notices = (0, []) if gpus_per_worker == 0 else (gpu_count(), unusable_gpu_notices())
    device = torch.device("cuda" if count else "cpu")
    precision = resolve_precision(precision, device)
    return Hardware(precision, count, notices + slow_precision_notices(precision, device))


def gpu_count() -> int:
    """The number of GPUs that torch can use. Its own `device_count` also includes those that it cannot."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _has_unusable_gpu() -> bool:
    return torch.cuda.device_count() > 0 and not torch.cuda.is_available()


def unusable_gpu_notices() -> list[str]:
    return [f"{_UNUSABLE_GPU}. Running on the CPU."] if _has_unusable_gpu() else []


def gpu_share() -> float:
    return float(os.environ.get(GPU_SHARE, 1))


def best_device() -> torch.device:
    """A GPU if there is one. A worker that was given no GPU takes the CPU, and one given an unusable GPU fails."""
    if gpu_share() == 0:
        return torch.device("cpu")
    if GPU_SHARE in os.environ and _has_unusable_gpu():
        raise RunError(f"{_UNUSABLE_GPU}. Update the driver, or pass --gpus-per-worker 0.")
    return torch.device("cuda" if gpu_count() else "cpu")


def avoid_compiling_kernels() -> None:
    """On a GPU, torch builds some kernels at their first use, and fails where there is no C compiler.

    This has the effect of TORCH_DISABLE_NATIVE_JIT=1, which torch reads only at import. A value that is set is obeyed.
    """
    native = getattr(torch.backends, "python_native", None)  # older versions build nothing
    if native is not None and "TORCH_DISABLE_NATIVE_JIT" not in os.environ:
        for language in native.available_dsls:
            getattr(native, language).disable()


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 runs on instructions of its own. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= _AMPERE
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def has_onednn(device: torch.device) -> bool:
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return device.type == "cpu" and is_x86 and bool(torch.backends.mkldnn.is_available())


def prefers_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether to multiply with oneDNN. torch's default for fp32, MKL, is as fast on Intel, but half as fast on AMD."""
    if not has_onednn(device):
        return False
    if dtype == torch.float32:
        return not (torch.backends.mkl.is_available() and "Intel" in str(torch.cpu.get_capabilities().get("cpu_name")))
    return dtype == torch.bfloat16 and has_bf16(device)


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy an array to the device. Going through pinned memory saves waiting for a GPU to finish its queue."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


@contextmanager
def fp32_products(in_tf32: bool) -> Iterator[None]:
    """Turn tf32 on or off for a GPU's float32 products. The setting is process-wide, so it is restored afterwards."""
    setting = torch.backends.cuda.matmul
    if ((before := setting.fp32_precision) == "tf32") == in_tf32:
        yield
        return
    setting.fp32_precision = "tf32" if in_tf32 else "ieee"
    try:
        yield
    finally:
        setting.fp32_precision = before


@contextmanager
def chosen_kernels(in_tf32: bool) -> Iterator[None]:
    with fp32_products(in_tf32), sdpa_kernel(_ATTENTION_KERNELS):
        yield


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in _NO_MEMORY)


def resolve_precision(requested: str, device: torch.device) -> str:
    if requested == "auto":
        return "bf16" if has_bf16(device) else "fp32"
    if requested not in DTYPES:
        raise InputError(f"Unknown precision {requested!r}. {choices(requested, ['auto', *DTYPES])}")
    return requested


def slow_precision_notices(precision: str, device: torch.device) -> list[str]:
    if precision == "tf32" and not (device.type == "cuda" and has_bf16(device)):  # a GPU has both or neither
        return ["This machine has no tf32, and computes in fp32."]
    if precision == "int8":
        return [] if has_onednn(device) else ["int8 is for x86 processors, so this machine computes in fp32."]
    is_native = has_bf16(device) if precision == "bf16" else precision == "fp32" or device.type == "cuda"
    return [] if is_native else [f"This machine emulates {precision}, which is slower than fp32."]
