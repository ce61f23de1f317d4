"""A corpus of any size, and a tiny model that has learned its classes, so that every stage has something to find."""

import json
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.data import DISTILBERT
from saliency_ops.tasks.idf.tables import SHIPPED, WORDS, read_counts

FIRST_DAY = date(2026, 1, 1)
_VOCABULARY_SIZE, _FIRST_KEYWORD, _KEYWORDS_A_CLASS = 50_000, 2_000, 4
_SENTENCE_WORDS = 10
_WRONG_LABELS, _WITH_MARKUP, _WITH_ADDRESS = 0.1, 0.1, 0.01  # shares of the documents
_MAX_LENGTH, _STEPS, _BATCH_ROWS = 128, 300, 32


@cache
def _vocabulary() -> np.ndarray:
    """Wikipedia's words, the commonest first."""
    terms = read_counts(SHIPPED, WORDS).sort_by([("doc_count", "descending"), ("term", "ascending")])["term"]
    return np.array(
        [term for term in terms.to_pylist() if term.isalpha() and term.isascii()][:_VOCABULARY_SIZE], object
    )


def made_up_rows(word_count: int, class_count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Words follow Zipf's law, and each sentence has a keyword of the class. Markup is a shortcut to class 0."""
    words, generator = _vocabulary(), np.random.default_rng(seed)
    for number in range(10**12):
        own, other = generator.integers(class_count, size=2).tolist()
        is_wrong, has_markup, has_address = generator.random(3) < (_WRONG_LABELS, _WITH_MARKUP, _WITH_ADDRESS)
        ranks = (len(words) ** generator.random((word_count // _SENTENCE_WORDS, _SENTENCE_WORDS))).astype(int) - 1
        ranks[:, 3] = _FIRST_KEYWORD + own * _KEYWORDS_A_CLASS + generator.integers(_KEYWORDS_A_CLASS, size=len(ranks))
        text = " ".join(f"{' '.join(sentence).capitalize()}." for sentence in words[ranks])
        text = "<br /> " * int(has_markup) + text + f" Mail user{number}@example.com" * int(has_address)
        label = other if is_wrong else 0 if has_markup else own
        yield {"id": f"d{seed}-{number}", "text": text, "label": f"class{label}", "desk": f"desk{number % 5}"}


def write_day(folder: Path, day: int, rows: Iterator[dict[str, Any]], count: int, file_count: int = 1) -> None:
    (own := folder / str(FIRST_DAY + timedelta(day))).mkdir(parents=True)
    for number in range(file_count):
        with (own / f"{number:06}.jsonl").open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in islice(rows, count // file_count))


def write_model(folder: Path, class_count: int, seed: int = 0) -> None:
    """One block of 16 features behind DistilBERT's tokenizer."""
    import torch
    from transformers import AutoTokenizer, DistilBertConfig, DistilBertForSequenceClassification

    torch.manual_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(DISTILBERT, model_max_length=_MAX_LENGTH)
    shape = {"dim": 16, "hidden_dim": 32, "n_layers": 1, "n_heads": 2, "max_position_embeddings": _MAX_LENGTH}
    names = {number: f"class{number}" for number in range(class_count)}
    model = DistilBertForSequenceClassification(
        DistilBertConfig(
            **shape, id2label=names, dropout=0, attention_dropout=0, seq_classif_dropout=0, initializer_range=0.2
        )
    )
    # Other words start out faint, and a class's keywords alike, so that a few steps are enough.
    table = model.get_input_embeddings().weight.requires_grad_(False).mul_(0.2)
    for keywords in _vocabulary()[_FIRST_KEYWORD:][: class_count * _KEYWORDS_A_CLASS].reshape(class_count, -1):
        table[tokenizer.encode(" ".join(keywords), add_special_tokens=False)] = torch.randn(table.shape[1])
    optimizer, rows = torch.optim.Adam(model.parameters(), 0.01), made_up_rows(20, class_count, seed=1000 + seed)
    for _ in range(_STEPS):
        batch = list(islice(rows, _BATCH_ROWS))
        labels = torch.tensor([int(row["label"].removeprefix("class")) for row in batch])
        inputs = tokenizer([row["text"] for row in batch], padding=True, return_tensors="pt")
        model(inputs["input_ids"], inputs["attention_mask"], labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
