"""What the benchmarks share: their data, and a description of the machine."""

import gzip
import json
import os
import platform
from pathlib import Path

import torch
import transformers

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SHARED = Path(os.environ.get("SALIENCY_SHARED", Path(__file__).resolve().parents[2] / "shared"))


def sst2_validation() -> list[dict[str, object]]:
    """The 872 sentences with their labels, from the shared folder or else from the Hub."""
    path = SHARED / "data/sst2/validation.jsonl.gz"
    if path.exists():
        with gzip.open(path) as file:
            return [json.loads(line) for line in file]
    from datasets import load_dataset

    rows = load_dataset("stanfordnlp/sst2", split="validation")
    return [{"text": row["sentence"], "label": row["label"]} for row in rows]


def machine(device: torch.device) -> str:
    if device.type == "cuda":
        processor = torch.cuda.get_device_name(device)
    else:
        kind = torch.backends.cpu.get_cpu_capability()
        processor = f"{platform.machine()} CPU with {kind}, {torch.get_num_threads()} threads"
    return f"{processor}; torch {torch.__version__}, transformers {transformers.__version__}"
