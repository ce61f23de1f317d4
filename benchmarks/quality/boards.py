"""The leaderboard's models and rows, and the audits that judge every explainer on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.common.command import IS_NEWEST_RUN, run_audit
from benchmarks.common.data import DATA, DISTILBERT, SHARED, labelled_rows, write_rows
from benchmarks.quality.planting import ENCODER, fine_tuned
from saliency_ops import connect
from saliency_ops.explainers.registry import EXPLAINERS

FOLDER = Path("build/leaderboard")
OURS, ONE_PASS, RIVAL = "gates", "gates:passes=1", "shapley:removal=hide"
LEADING = [  # the four papers' own methods, and the strongest other one-pass ones
    *("decoded-gradcam", "attcat", "gradsam", "transformer-attribution", "libra", "attnlrp", "generic-attention")
]
CHEAP = [
    *("gradcam", "cat", "raw-attention", "rollout", "att-grads", "grads", "attention-gradcam", "partial-lrp"),
    *("full-lrp", "grad-x-activation", "gradient", "simple", "decoded-simple", "deeplift-shap"),
]
COSTLY = [
    *("integrated-gradients:samples=25", "lime:samples=25", "gradient-shap:samples=5", "smooth"),
    *("integrated:samples=10", "leave-one-out", "occlusion"),
]
_FRACTIONS = "fractions=0.1+0.2+0.3+0.5+0.7+0.9"
DELETION, MASKING = f"aopc:{_FRACTIONS}", f"aopc:{_FRACTIONS},removal=mask"
TOP_DELETION = "aopc:fractions=0.05"
_REMOVALS = (f"--metric={DELETION}", f"--metric={MASKING}")
COLUMNS = {
    "hiding_auc": "Hiding ↓",
    "revealing_auc": "Revealing ↑",
    DELETION: "Deletion ↑",
    MASKING: "Masking ↑",
    TOP_DELETION: "Deleting 5% ↑",
    "auprc": "Rationales ↑",
}
TIMED_DOCUMENTS = {"sst2": 16, "ag-news": 3, "reviews": 1}
NEWS_MINILM = "minilm-ag-news"  # trained here, and small enough for Shapley sampling on a hundred articles


@dataclass(frozen=True)
class Standing:
    explainer: str
    milliseconds: float | None
    figures: dict[str, dict[str, Any]]  # by metric, as `measured` gives them


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    model: str
    data: str  # its name in common/data.toml
    places: range  # of the rows, none of which was used to develop `gates`
    explainers: list[str]
    options: tuple[str, ...] = _REMOVALS

    def rows(self) -> list[dict[str, Any]]:
        every = labelled_rows(DATA[self.data])
        return [every[place] for place in self.places]

    def source(self, folder: Path) -> str:
        if self.model != NEWS_MINILM:
            return self.model
        classes, rows = ("World", "Sports", "Business", "Sci/Tech"), labelled_rows(DATA["ag-news-training"])[:4000]
        return str(fine_tuned(folder / NEWS_MINILM, ENCODER, classes, rows, seed=0))


_ROBERTA = str(SHARED / "models/roberta-ag-news")
_FIRST, _OTHERS = [OURS, ONE_PASS, RIVAL, *LEADING], [OURS, *CHEAP, *COSTLY]
_LEADERS = [OURS, ONE_PASS, "libra", "attnlrp"]
_RATIONALES = ("--metrics-only", "--metric=auprc", "--rationale=rationale_char_spans", f"--metric={TOP_DELETION}")
_ALL = [
    Board("sst2", "SST-2, DistilBERT", DISTILBERT, "sst2", range(200, 400), _FIRST),
    Board("ag-news", "AG News, RoBERTa", _ROBERTA, "ag-news", range(100, 150), _FIRST),
    Board("ag-news-leaders", "AG News, MiniLM", NEWS_MINILM, "ag-news", range(100, 200), [*_LEADERS, RIVAL]),
    Board("reviews", "Long reviews, DistilBERT", DISTILBERT, "eraser", range(1, 199, 5), _LEADERS, _RATIONALES),
    Board(
        "rationales",
        "Long reviews: the other explainers",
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


def audit(board: Board, folder: Path, explainers: Sequence[str]) -> None:
    """The store is the cache: an explainer that it holds, in today's version, is not run again."""
    corpus = write_rows(folder / f"{board.name}.jsonl", board.rows())
    options = ["--games=all", "--trials=0", "--workers=0", "--no-report", *board.options]
    run_audit(
        corpus, board.source(folder), folder / board.name, *options, *(f"--explainer={each}" for each in explainers)
    )


def measured(board: Board, folder: Path, kept: dict[str, Any]) -> dict[str, Any]:
    """The board's entry in results/leaderboard.json. A difference is from `gates`, on the same documents.

    The `kept` explainers that the store does not hold keep their values, which then have no such difference.
    """
    found = (
        connect(folder / board.name)
        .execute(
            f"""select precision, explainer, metric, metrics.value, paired.value, (paired.ci_high - paired.ci_low) / 2
        from metrics inner join runs using (run_id)
        left join (from metric_differences where baseline = ?) as paired using (run_id, explainer, metric)
        where {IS_NEWEST_RUN} and metric in ?
        order by all""",
            [OURS, list(COLUMNS)],
        )
        .fetchall()
    )
    explainers: dict[str, dict[str, Any]] = {}
    for _, spec, metric, value, difference, half in found:
        figure = {"value": round(value, 3)}
        if difference is not None and half is not None:
            is_beaten = better_sign(metric) * difference + half < 0
            figure |= {"difference": round(difference, 3), "half_interval": round(half, 3), "is_beaten": is_beaten}
        explainers.setdefault(spec, {})[metric] = figure
    unpaired = {spec: {key: {"value": each["value"]} for key, each in own.items()} for spec, own in kept.items()}
    version = EXPLAINERS[OURS].version
    return {
        "precision": found[0][0],
        "gates_version": version,
        "explainers": dict(sorted((unpaired | explainers).items())),
    }


def better_sign(metric: str) -> int:
    return -1 if COLUMNS[metric].endswith("↓") else 1
