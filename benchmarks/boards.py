"""The leaderboard's models and rows, and the audits that judge every explainer on them."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import DISTILBERT, PUBLISHED, SHARED, labelled_rows

OURS, ONE_PASS, RIVAL = "gates", "gates:passes=1", "shapley:removal=hide"
LEADING = [  # the four papers' own methods, and the strongest other one-pass ones
    *("decoded-gradcam", "attcat", "gradsam", "transformer-attribution", "libra", "attnlrp", "generic-attention")
]
CHEAP = [
    *("gradcam", "cat", "raw-attention", "rollout", "att-grads", "grads", "attention-gradcam", "partial-lrp"),
    *("full-lrp", "grad-x-activation", "gradient", "simple", "decoded-simple", "deeplift-shap"),
]
COSTLY = [
    *("integrated-gradients:samples=25", "lime", "gradient-shap:samples=5", "smooth", "integrated:samples=10"),
    *("leave-one-out", "occlusion"),
]
_FRACTIONS = "fractions=0.1+0.2+0.3+0.5+0.7+0.9"
DELETION, MASKING = f"aopc:{_FRACTIONS}", f"aopc:{_FRACTIONS},removal=mask"
TOP_DELETION = "aopc:fractions=0.05"
_REMOVALS = (f"--metric={DELETION}", f"--metric={MASKING}")


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    model: str
    data: str  # its name in published.toml
    places: range  # of the rows, none of which was used to develop `gates`
    explainers: list[str]
    options: tuple[str, ...] = _REMOVALS

    def rows(self) -> list[dict[str, Any]]:
        every = labelled_rows(PUBLISHED["data"][self.data])
        return [every[place] for place in self.places]


_ROBERTA = str(SHARED / "models/roberta-ag-news")
_FIRST, _OTHERS = [OURS, ONE_PASS, RIVAL, *LEADING], [OURS, *CHEAP, *COSTLY]
_RATIONALES = ("--metrics-only", "--metric=auprc", "--rationale=rationale_char_spans", f"--metric={TOP_DELETION}")
_ALL = [
    Board("sst2", "SST-2, DistilBERT", DISTILBERT, "sst2", range(200, 400), _FIRST),
    Board("ag-news", "AG News, RoBERTa", _ROBERTA, "ag-news", range(100, 150), _FIRST),
    Board("reviews", "Long reviews, DistilBERT", DISTILBERT, "eraser", range(5, 199, 20), [OURS, ONE_PASS, *LEADING]),
    Board(
        "rationales",
        "Long reviews: rationales",
        DISTILBERT,
        "eraser",
        range(1, 199, 10),
        [OURS, ONE_PASS, *LEADING, *CHEAP],
        _RATIONALES,
    ),
    Board("sst2-others", "SST-2: the other explainers", DISTILBERT, "sst2", range(200, 240), _OTHERS),
    Board("ag-news-others", "AG News: the other explainers", _ROBERTA, "ag-news", range(100, 112), _OTHERS),
]
BOARDS = {board.name: board for board in _ALL}


def audit(board: Board, folder: Path) -> None:
    """The store is the cache: an explainer that it holds, in today's version, is not run again."""
    corpus = folder / f"{board.name}.jsonl"
    corpus.write_text("".join(json.dumps(row) + "\n" for row in board.rows()))
    command = [Path(sys.executable).with_name("saliency"), "audit", corpus, f"--store={folder / board.name}"]
    command += [f"--model={board.model}", "--games=all", "--workers=0", "--no-report", *board.options]
    subprocess.run([*command, *(f"--explainer={spec}" for spec in board.explainers)], check=True, stdout=sys.stderr)
