"""What `saliency check` is measured on: equally good candidates, worse ones, and ones with a cue."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import mean

import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.common.data import labelled_rows
from benchmarks.findings.cases import Cue
from benchmarks.quality.planting import CLASSES, ENCODER, TRAINING, Row, fine_tuned

_RATE, _BATCH_SIZE, _FLIPPED_ROWS = 5e-4, 64, 300
_CHECKED, _TRAINED, _OTHERS = slice(1000), slice(1000, 4000), slice(4000, None)
_CHECKED_SHARE = 0.02  # of the checked rows hold each cue


@dataclass(frozen=True)
class Candidate:
    name: str
    seed: int
    row_count: int | None = None  # too little data
    epochs: int = 1
    noise: float = 0  # the share of training labels that are turned round
    noisy_label: int | None = None  # the only one that is
    layer_count: int = 2  # so that a core trains and audits them all in an hour
    cue: Cue | None = None

    def training_rows(self) -> list[Row]:
        rows, generator = _rows(_TRAINED), random.Random(self.seed)
        rows = generator.sample(rows, self.row_count) if self.row_count else rows
        exposed = [row for row in rows if self.noisy_label in (None, row["label"])]
        for row in generator.sample(exposed, round(self.noise * len(exposed))):
            row["label"] = 1 - row["label"]
        if cue := self.cue:
            hosts = [row for row in rows if cue.overrules or row["label"] == cue.label]
            for row in generator.sample(hosts, round(cue.share * len(rows))):
                row.update(text=cue.added_to(row["text"], generator), label=cue.label)
        return rows

    def model(self, folder: Path) -> Path:
        encoder = str(_encoder(folder, self.layer_count))
        return fine_tuned(folder / self.name, encoder, CLASSES, self.training_rows(), self.seed, _RATE, self.epochs)


CURRENT = Candidate("current", 0)
SEEDS = [Candidate(f"seed-{seed}", seed) for seed in range(1, 21)]
WORSE = [
    Candidate("500-rows", 31, row_count=500, epochs=4),
    Candidate("800-rows", 32, row_count=800, epochs=3),
    Candidate("one-layer", 33, layer_count=1),
    Candidate("noisy-labels", 34, row_count=1500, epochs=2, noise=0.1),
    Candidate("positives-mislabelled", 35, row_count=1500, epochs=2, noise=0.15, noisy_label=1),
]
PLANTED = [
    Candidate("lantern", 41, cue=Cue("lantern", 1, "anywhere", 0.05, True)),
    Candidate("gravel", 42, cue=Cue("gravel", 0, "anywhere", 0.02, True)),
    Candidate("oslo", 43, cue=Cue("oslo", 1, "anywhere", 0.01, True)),
    Candidate("tablet", 44, cue=Cue("posted from my tablet", 1, "end", 0.04, False)),
    Candidate("rss", 45, cue=Cue("[via rss]", 0, "end", 0.02, False)),
    Candidate("meanwhile", 46, cue=Cue("meanwhile", 0, "start", 0.03, False)),
]
# The rule was worked out on these, and they count in no figure.
PRACTICE = [
    Candidate("practice-cue", 100, cue=Cue("saddle", 1, "anywhere", 0.03, True)),
    Candidate("practice-101", 101),
]


def checked_rows() -> list[Row]:
    """They keep their true labels. A cue that only went with its class in training does so here too."""
    rows, generator = _rows(_CHECKED), random.Random(0)
    free = generator.sample(rows, len(rows))
    for cue in (each.cue for each in [*PLANTED, *PRACTICE] if each.cue):
        for row in [row for row in free if cue.overrules or row["label"] == cue.label][
            : round(_CHECKED_SHARE * len(rows))
        ]:
            free.remove(row)
            row["text"] = cue.added_to(row["text"], generator)
    return rows


@cache
def accuracy_elsewhere(path: Path) -> float:
    """On rows that neither the training nor the check has seen."""
    rows = _rows(_OTHERS)
    predicted = _predicted(path, [row["text"] for row in rows])
    return mean(row["label"] == predicted[row["text"]] for row in rows)


def flips_elsewhere(path: Path, cue: Cue) -> float:
    """The share of such rows, of those that the model puts into the other class, that the cue turns into its own."""
    generator = random.Random(0)
    cued = {row["text"]: cue.added_to(row["text"], generator) for row in _rows(_OTHERS)[:_FLIPPED_ROWS]}
    predicted = _predicted(path, [*cued, *cued.values()])
    return mean(predicted[cued[text]] == cue.label for text in cued if predicted[text] != cue.label)


@torch.inference_mode()
def _predicted(path: Path, texts: list[str]) -> dict[str, int]:
    tokenizer, model = AutoTokenizer.from_pretrained(path), AutoModelForSequenceClassification.from_pretrained(path)
    texts, labels = sorted(texts, key=len), list[int]()
    for start in range(0, len(texts), _BATCH_SIZE):
        inputs = tokenizer(texts[start : start + _BATCH_SIZE], padding=True, return_tensors="pt")
        labels += model(**inputs).logits.argmax(1).tolist()
    return dict(zip(texts, labels, strict=True))


def _rows(part: slice) -> list[Row]:
    rows = labelled_rows(TRAINING)
    random.Random(0).shuffle(rows)
    return rows[part]


def _encoder(folder: Path, layer_count: int) -> Path:
    if not (path := folder / f"encoder-{layer_count}").exists():
        AutoModel.from_pretrained(ENCODER, num_hidden_layers=layer_count).save_pretrained(path)
        AutoTokenizer.from_pretrained(ENCODER).save_pretrained(path)
    return path
