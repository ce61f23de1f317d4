"""The benchmarks' data sets and models."""

import csv
import gzip
import json
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SALIENCY_SHARED") or ROOT.parent / "shared")
DATA = tomllib.loads(Path(__file__).with_name("data.toml").read_text())


def labelled_rows(data: dict[str, Any]) -> list[dict[str, Any]]:
    """A data set as data.toml describes it: from the shared folder, or else from the Hub."""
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


def review_texts() -> list[str]:
    """The example reviews that come with the repository."""
    return [json.loads(line)["text"] for line in (ROOT / "examples" / "reviews.jsonl").read_text("utf-8").splitlines()]


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
