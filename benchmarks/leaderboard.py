"""Every explainer's faithfulness against its cost, through `saliency audit`, as docs/leaderboard.md and its plot.

The audits resume, so after a change to one explainer only that one runs again. The timings want an idle machine.
"""

import argparse
import json
import time
from pathlib import Path

from boards import BOARDS, Board, audit
from common import machine
from leaderboard_page import Times, page, standings
from leaderboard_plot import plot

from saliency_ops.engine.hardware import best_device
from saliency_ops.engine.model import prepare
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.selection import select_explainers
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.locating import locate

TIMED_DOCUMENTS = {"sst2": 16, "ag-news": 3, "reviews": 1}
_ENOUGH_SECONDS, _MOST_ROUNDS = 1, 5


def milliseconds(board: Board, audited: list[Board], doc_count: int) -> dict[str, float]:
    """For each explainer on this board's data, from a text to its prediction and scores. Short runs are repeated."""
    names = [*{name: None for each in audited if each.data == board.data for name in each.explainers}]
    model = prepare(load_checkpoint(locate(board.model)), "auto", Choices())
    select_explainers(model, names, None, False)
    texts, found = [row["text"] for row in board.rows()[:doc_count]], {}
    for name in names:
        specs, rounds = parse_specs([name], model.engine.layer_count), list[float]()
        explain(model, model.problem.encode(["A warm start."]), specs)
        while sum(rounds) < _ENOUGH_SECONDS and len(rounds) < _MOST_ROUNDS:
            start = time.perf_counter()
            explain(model, model.problem.encode(texts), specs)
            rounds.append(time.perf_counter() - start)
        found[name] = 1000 * sorted(rounds)[len(rounds) // 2] / doc_count
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=[*BOARDS, "times", "page"], default=[*BOARDS, "times", "page"])
    parser.add_argument("--folder", type=Path, default=Path("build/leaderboard"), help="for the stores and the times")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    kept = options.folder / "times.json"
    for name in options.only:
        if name in BOARDS:
            audit(BOARDS[name], options.folder)
    audited = [board for board in BOARDS.values() if (options.folder / board.name / "manifests").exists()]
    if "times" in options.only:
        timed = {
            BOARDS[name].data: milliseconds(BOARDS[name], audited, count) for name, count in TIMED_DOCUMENTS.items()
        }
        kept.write_text(json.dumps([machine(best_device()), timed]))
    if "page" in options.only:
        times = Times(*json.loads(kept.read_text()))
        results = {board.name: standings(board, options.folder, times) for board in audited}
        (options.docs / "leaderboard.md").write_text(page(results, times, TIMED_DOCUMENTS))
        (options.docs / "leaderboard.png").write_bytes(plot(results))


if __name__ == "__main__":
    main()
