"""What the benchmarks share: their data, and a description of the machine."""

import csv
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


def labelled_rows(data: dict[str, Any]) -> list[dict[str, Any]]:
    """A data set as published.toml describes it: from the shared folder, or else from the Hub."""
    path = SHARED / "data" / data["file"]
    if "folder" in data:
        with path.open() as index:
            return [_image(path.parent, row) for row in csv.DictReader(index) if row["file"].startswith(data["folder"])]
    if path.exists() or "hub" not in data:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return [json.loads(line) for line in file]
    from datasets import load_dataset

    rows = load_dataset(data["hub"], split=data["split"])
    return [{"text": row[data["text"]], "label": row["label"]} for row in rows] if "text" in data else list(rows)


def _image(folder: Path, row: dict[str, str]) -> dict[str, str]:
    paths = {"image": row["file"], "mask": row["mask"]}
    return {part: str(folder / path) for part, path in paths.items() if path} | {"label": row["class_index"]}


def sst2_validation() -> list[dict[str, Any]]:
    return labelled_rows(PUBLISHED["data"]["sst2"])


def machine(device: torch.device) -> str:
    if device.type == "cuda":
        processor = torch.cuda.get_device_name(device)
    else:
        kind = torch.backends.cpu.get_cpu_capability()
        processor = f"{platform.machine()} CPU with {kind}, {torch.get_num_threads()} threads"
    return f"{processor}; torch {torch.__version__}, transformers {transformers.__version__}"
