"""The hiding area of `learned` on the leaderboard's rows, beside its teacher and its rivals.

Each student is fitted on a training split, and kept. The others' scores come from the leaderboard's stores.
"""

import argparse
import math
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from benchmarks.common.data import DATA, labelled_rows
from benchmarks.common.results import markdown_table
from benchmarks.quality.boards import BOARDS, FOLDER, ONE_PASS, OURS, RIVAL, Board, audit
from saliency_ops import Explainer, connect
from saliency_ops.evaluation.games import Entry, area_under, play

# By board: the texts to fit on, and the rival. The model for AG News was trained on that set's first 4,000 rows.
CASES = {
    "sst2": ("sst2-training", slice(None), RIVAL),
    "ag-news-leaders": ("ag-news-training", slice(4000, 9000), RIVAL),
    "reviews": ("eraser-training", slice(None), ONE_PASS),
}
_SCORES = """select list(score order by position) from token_scores where explainer = ?
    group by row_index order by row_index"""


def student_of(board: Board, folder: Path) -> Path:
    if not (path := folder / f"{board.name}.safetensors").exists():
        data, rows, _ = CASES[board.name]
        explainer = Explainer(board.source(folder), ["learned"])
        explainer.fit(row["text"] for row in labelled_rows(DATA[data])[rows]).save(path)
        print(f"{board.title}: {explainer.exam}.", flush=True)
    return path


def areas(board: Board, folder: Path) -> dict[str, list[float]]:
    """By explainer, each document's area under the curve of whether its prediction holds."""
    explainer = Explainer(board.source(folder), student=student_of(board, folder))
    found = explainer.explain(texts := [row["text"] for row in board.rows()])
    scores = {"learned": [each.scores["learned"] for each in found]}
    audit(board, folder, others := [OURS, CASES[board.name][-1]])
    for name in others:
        scores[name] = [np.array(row) for (row,) in connect(folder / board.name).execute(_SCORES, [name]).fetchall()]
    model = explainer._model
    cases = [
        (one, each.logits, model.problem.head.predict(one, each.logits))
        for one, each in zip(model.problem.encode(texts), found, strict=True)
    ]

    def hiding(rows: list[np.ndarray]) -> list[float]:
        games = play(model, [Entry(*case, row) for case, row in zip(cases, rows, strict=True)], ["hiding"])
        return [area_under([step.predicted == steps[0].predicted for step in steps]) for steps in games]

    return {name: hiding(rows) for name, rows in scores.items()}


def _cell(own: list[float], others: list[float]) -> str:
    gaps = [ours - theirs for ours, theirs in zip(own, others, strict=True)]
    return f"{fmean(others):.3f} ({fmean(gaps):+.3f} ± {1.96 * stdev(gaps) / math.sqrt(len(gaps)):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--folder", type=Path, default=FOLDER, help="for the students and the stores")
    options = parser.parse_args()
    rows = []
    for board in (BOARDS[name] for name in options.only):
        found, rival = areas(board, options.folder), CASES[board.name][-1]
        own = found["learned"]
        rows.append(
            [
                board.title,
                len(own),
                f"{fmean(own):.3f}",
                _cell(own, found[OURS]),
                f"`{rival}`: {_cell(own, found[rival])}",
            ]
        )
    print(markdown_table(["Texts", "Documents", "`learned`", f"`{OURS}`", "Rival"], rows))


if __name__ == "__main__":
    main()
