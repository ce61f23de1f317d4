"""Predictions by plain transformers, which the product has no part in."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification, AutoTokenizer

_BATCH_SIZE = 32


def predicted(folder: Path, texts: Sequence[str]) -> NDArray[np.int64]:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    order, classes = np.argsort([len(text) for text in texts]), np.zeros(len(texts), np.int64)
    for start in range(0, len(texts), _BATCH_SIZE):
        batch = order[start : start + _BATCH_SIZE]
        with torch.inference_mode():
            inputs = tokenizer([texts[index] for index in batch], padding=True, return_tensors="pt")
            classes[batch] = model(**inputs).logits.argmax(1).numpy()
    return classes
