"""A small random model, for the scripts whose time is to go into the machinery."""

from pathlib import Path

import torch
from transformers import AutoTokenizer, DistilBertConfig, DistilBertForSequenceClassification

from benchmarks.common.data import DISTILBERT


def tiny_model(folder: Path) -> Path:
    torch.manual_seed(0)
    config = DistilBertConfig(dim=64, hidden_dim=128, n_layers=2, n_heads=4, initializer_range=0.2)
    DistilBertForSequenceClassification(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(DISTILBERT).save_pretrained(folder)
    return folder
