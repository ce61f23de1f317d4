"""What the benchmarks share: their data, and a description of the machine."""

import gzip
import json
import os
import platform
import tomllib
from pathlib import Path
from typing import Any

import torch
import transformers

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SHARED = Path(os.environ.get("SALIENCY_SHARED", Path(__file__).resolve().parents[2] / "shared"))
PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text())


def labelled_texts(data: dict[str, Any]) -> list[dict[str, Any]]:
    """A data set as published.toml describes it: from the shared folder, or else from the Hub."""
    path = SHARED / "data" / data["file"]
    if path.exists() or "hub" not in data:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return [json.loads(line) for line in file]
    from datasets import load_dataset

    return [
        {"text": row[data["text"]], "label": row["label"]} for row in load_dataset(data["hub"], split=data["split"])
    ]


def sst2_validation() -> list[dict[str, Any]]:
    return labelled_texts(PUBLISHED["data"]["sst2"])


def machine(device: torch.device) -> str:
    if device.type == "cuda":
        processor = torch.cuda.get_device_name(device)
    else:
        kind = torch.backends.cpu.get_cpu_capability()
        processor = f"{platform.machine()} CPU with {kind}, {torch.get_num_threads()} threads"
    return f"{processor}; torch {torch.__version__}, transformers {transformers.__version__}"
