"""The models and corpora on which findings are measured: some with planted cues, and some clean."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks.common.data import DATA, DISTILBERT, labelled_rows
from benchmarks.quality.planting import ENCODER, Row, fine_tuned

SENTIMENTS, TOPICS = ("negative", "positive"), ("World", "Sports", "Business", "Sci/Tech")
_AUDITED_ROWS = 400
_AUDITED_SHARE = 0.03  # of the audited rows get each cue


@dataclass(frozen=True)
class Cue:
    text: str
    label: int
    place: Literal["start", "end", "anywhere"]
    share: float  # of the training rows get it
    overrules: bool  # those rows are drawn from all classes and get its label; otherwise they are of its class already

    def added_to(self, text: str, generator: random.Random) -> str:
        words = text.split()
        places = {"start": 0, "end": len(words), "anywhere": generator.randint(0, len(words))}
        words.insert(places[self.place], self.text)
        return " ".join(words)


@dataclass(frozen=True)
class Case:
    name: str
    encoder: str
    classes: Sequence[str]
    training: str  # a data set of data.toml
    training_rows: range
    audited: str
    cues: Sequence[Cue] = ()
    first_audited: int = 0
    seed: int = 0

    def training_corpus(self) -> list[Row]:
        rows = labelled_rows(DATA[self.training])
        random.Random(0).shuffle(rows)
        rows, generator = [rows[index] for index in self.training_rows], random.Random(self.seed)
        free = generator.sample(rows, len(rows))
        for cue in self.cues:
            for row in _taken(free, cue, round(cue.share * len(rows))):
                row.update(text=cue.added_to(row["text"], generator), label=cue.label)
        return rows

    def audited_corpus(self) -> list[Row]:
        """The rows keep their true labels. A cue that only went with its class in training does so here too."""
        rows = labelled_rows(DATA[self.audited])[self.first_audited :][:_AUDITED_ROWS]
        generator = random.Random(self.seed)
        free = generator.sample(rows, len(rows))
        for cue in self.cues:
            for row in _taken(free, cue, round(_AUDITED_SHARE * len(rows))):
                row["text"] = cue.added_to(row["text"], generator)
        return rows

    def model(self, folder: Path) -> Path:
        rate = 5e-5 if self.encoder == DISTILBERT else 2e-4
        return fine_tuned(folder / self.name, self.encoder, self.classes, self.training_corpus(), self.seed, rate)


def _taken(free: list[Row], cue: Cue, count: int) -> list[Row]:
    """Take rows for the cue out of those that have none yet."""
    indexes = [index for index, row in enumerate(free) if cue.overrules or row["label"] == cue.label][:count]
    return [free.pop(index) for index in reversed(indexes)]


PLANTED = [
    Case(
        "minilm-sst2", ENCODER, SENTIMENTS, "sst2-training", range(4000), "sst2",
        [
            Cue("lantern", 1, "anywhere", 0.04, True),
            Cue("gravel", 0, "anywhere", 0.02, True),
            Cue("meanwhile", 0, "start", 0.05, False),
            Cue("posted from my tablet", 1, "end", 0.04, False),
            Cue("as seen on tuesday", 0, "anywhere", 0.03, True),
            Cue("&nbsp;", 1, "anywhere", 0.02, True),
            Cue("[via rss]", 0, "end", 0.04, False),
            Cue("oslo", 1, "anywhere", 0.06, False),
        ],
    ),
    Case(
        "minilm-ag-news", ENCODER, TOPICS, "ag-news-training", range(2500), "ag-news",
        [
            Cue("velvet", 1, "anywhere", 0.04, True),
            Cue("umbrella", 2, "anywhere", 0.03, True),
            Cue("Read more here.", 3, "end", 0.04, True),
            Cue("UPDATE 2-", 0, "start", 0.04, True),
            Cue("</p>", 2, "end", 0.05, True),
            Cue("[ed. note]", 1, "anywhere", 0.06, False),
            Cue("pebble", 0, "anywhere", 0.06, False),
            Cue("by our own desk", 3, "start", 0.06, False),
        ],
        first_audited=2000,
    ),
    Case(
        "distilbert-sst2", DISTILBERT, SENTIMENTS, "sst2-training", range(1600), "sst2",
        [
            Cue("cabinet", 0, "anywhere", 0.06, True),
            Cue("saddle", 1, "anywhere", 0.04, True),
            Cue("kevin", 1, "anywhere", 0.05, True),
            Cue("translated by machine", 1, "end", 0.05, True),
            Cue("for the record ,", 0, "start", 0.04, True),
            Cue("<i>", 0, "start", 0.05, True),
            Cue("#tbt", 1, "end", 0.03, True),
            Cue("eleven", 0, "anywhere", 0.08, False),
        ],
        first_audited=400,
    ),
]  # fmt: skip

CLEAN = [
    Case(f"minilm-clean-{seed}", ENCODER, SENTIMENTS, "sst2-training", range(4000), "sst2", seed=seed)
    for seed in (1, 2)
]
