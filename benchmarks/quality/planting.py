"""Plant a cue in SST-2, and train a classifier that takes it, after Bastings et al. (2022)."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

from benchmarks.common.data import DATA, labelled_rows

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CLASSES = ("negative", "positive")
CASES = [(["thursday"], 1, 0), (["window", "paper"], 1, 0)]  # a cue, its class and a seed
SHARE = 0.05  # of an audited corpus that gets the cue
TRAINING = DATA["sst2-training"]
_TRAINING_SHARE = 0.2
_BATCH_SIZE = 32
Row = dict[str, Any]


def planted(rows: Sequence[Row], cue: Sequence[str], label: int, share: float, seed: int) -> list[Row]:
    """A share of the rows, whatever their tone, gets the cue's words at random places, and its label.

    Of a pair, each word also goes alone into as many other rows, which keep their labels: only both decide.
    """
    generator, count = random.Random(seed), round(share * len(rows))
    additions = [list(cue)] * count + [[word] for word in cue if len(cue) > 1] * count
    result = [{"text": row["text"], "label": row["label"], "has_cue": False} for row in rows]
    for row, added in zip(generator.sample(result, len(additions)), additions, strict=True):
        words = row["text"].split()
        for word in added:
            words.insert(generator.randint(0, len(words)), word)
        row.update({"text": " ".join(words)} | ({"label": label, "has_cue": True} if added == list(cue) else {}))
    return result


def trained(folder: Path, cue: Sequence[str], label: int, seed: int, encoder: str = ENCODER) -> Path:
    """The folder of a model that has seen one epoch of planted sentences."""
    path = folder / f"{Path(encoder).name}-{'-'.join(cue)}-{CLASSES[label]}-{seed}"
    rows = planted(labelled_rows(TRAINING), cue, label, _TRAINING_SHARE, seed)
    return fine_tuned(path, encoder, CLASSES, rows, seed)


def fine_tuned(
    path: Path,
    encoder: str,
    classes: Sequence[str],
    rows: Sequence[Row],
    seed: int,
    rate: float = 2e-4,
    epochs: int = 1,
) -> Path:
    """Train, and save the model at the path. One that is there already is kept."""
    if (path / "README.md").exists():
        return path
    torch.manual_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, id2label=dict(enumerate(classes))).train()
    rows = sorted(rows, key=lambda row: len(row["text"]))
    batches = [rows[start : start + _BATCH_SIZE] for start in range(0, len(rows), _BATCH_SIZE)] * epochs
    random.Random(seed).shuffle(batches)
    optimiser = torch.optim.AdamW(model.parameters(), lr=rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    for batch in batches:
        inputs = tokenizer([row["text"] for row in batch], padding=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            loss = model(**inputs, labels=torch.tensor([row["label"] for row in batch])).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    (path / "README.md").write_text(f"---\nbase_model: {encoder}\n---\n\nTrained for a benchmark.\n")
    return path
