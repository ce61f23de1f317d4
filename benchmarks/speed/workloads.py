"""The models and texts that the speed benchmarks run on, and the arithmetic that they cannot avoid."""

import argparse
import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.common.data import DATA, DISTILBERT, SHARED, labelled_rows
from saliency_ops import Explainer
from saliency_ops.engine.hardware import best_device, has_bf16
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.loading import loading
from saliency_ops.models.locating import locate

MODELS = {
    "distilbert": DISTILBERT,
    "roberta": str(SHARED / "models/roberta-sst2"),
    "deberta": "cross-encoder/nli-deberta-v3-small",
    "modernbert": "answerdotai/ModernBERT-base",
}
_WITHOUT_HEAD = ("modernbert",)  # a random head costs what a trained one does
LENGTHS = ("sst2", "ag-news", "imdb")
MAX_LENGTH = 512
_CORPUS = 872  # texts of each set, as many as SST-2's validation split has


@dataclass(frozen=True)
class Subject:
    """A transformers model as a user would hold it."""

    name: str
    module: Any
    tokenizer: Any

    @classmethod
    def load(cls, name: str) -> "Subject":
        source = locate(MODELS.get(name, name))
        if name not in _WITHOUT_HEAD:
            checkpoint = load_checkpoint(source)
            return cls(name, checkpoint.module.to(best_device()), checkpoint.processor)
        with loading(name):
            module = AutoModelForSequenceClassification.from_pretrained(source.folder).eval()
        return cls(name, module.to(best_device()), AutoTokenizer.from_pretrained(source.folder))

    def frozen(self, dtype: Any) -> "Subject":
        return Subject(self.name, deepcopy(self.module).requires_grad_(False).to(dtype), self.tokenizer)

    def explainer(self, specs: Sequence[str], precision: str) -> Explainer:
        with warnings.catch_warnings(action="ignore"):  # which engine runs is printed with the results
            return Explainer(self.module, specs, precision, tokenizer=self.tokenizer, max_length=MAX_LENGTH)

    def encode(self, texts: Sequence[str]) -> Any:
        options = {"padding": True, "truncation": True, "max_length": MAX_LENGTH, "return_tensors": "pt"}
        return self.tokenizer(list(texts), **options).to(self.module.device)

    def lengths(self, texts: Sequence[str]) -> list[int]:
        return [len(ids) for ids in self.tokenizer(list(texts), truncation=True, max_length=MAX_LENGTH)["input_ids"]]


@cache
def corpus(data: str) -> list[str]:
    """In the file's order."""
    return [str(row["text"]) for row in labelled_rows(DATA[data])[:_CORPUS]]


def in_order(texts: Sequence[str], size: int = 32) -> list[Sequence[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def by_length(subject: Subject, texts: Sequence[str], tokens: int, count: int | None = None) -> list[Sequence[str]]:
    """The sorted texts in batches of so many tokens, or `count` of those batches, evenly spaced.

    Sorting a small sample instead would leave far more padding than sorting a corpus does.
    """

    def batches() -> Iterator[Sequence[str]]:
        left = sorted(zip(subject.lengths(texts), texts, strict=True), reverse=True)
        while left:
            size = max(1, tokens // left[0][0])
            yield [text for _, text in left[:size]]
            left = left[size:]

    every = list(batches())
    places = range(len(every)) if count is None else ((np.arange(count) + 0.5) * len(every) / count).astype(int)
    return [every[place] for place in places]


def useful_flops(config: Any, lengths: Sequence[int]) -> float:
    """Of the products in gradient × activation at layer 0, without padding or the weights' gradients.

    The last block does not count, since only its first row is needed. Attention's two products become four going back.
    """
    width = config.hidden_size
    matrices = 3 if config.model_type == "modernbert" else 2  # its MLP has a gate
    weights = 4 * width**2 + matrices * width * (getattr(config, "intermediate_size", None) or config.hidden_dim)
    return (config.num_hidden_layers - 1) * sum(4.0 * weights * each + 12.0 * width * each**2 for each in lengths)


def arguments(description: str | None, lengths: Sequence[str] = LENGTHS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--models", nargs="+", default=["distilbert", "roberta"], help=f"{', '.join(MODELS)}, or a name"
    )
    parser.add_argument("--data", nargs="+", choices=LENGTHS, default=lengths)
    parser.add_argument("--precisions", nargs="+", default=["fp32", "bf16"] if has_bf16(best_device()) else ["fp32"])
    parser.add_argument("--rounds", type=int, default=3)
    return parser
