"""The line about hardware and versions that is printed beside every figure."""

import platform

import torch
import transformers

from saliency_ops.engine.hardware import best_device


def machine() -> str:
    if (device := best_device()).type == "cuda":
        processor = torch.cuda.get_device_name(device)
    else:
        kind = torch.backends.cpu.get_cpu_capability()
        processor = f"{platform.machine()} CPU with {kind}, {torch.get_num_threads()} threads"
    return f"{processor}; torch {torch.__version__}, transformers {transformers.__version__}"
