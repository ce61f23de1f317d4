"""Every explainer's faithfulness against its cost, through `saliency audit`. It writes docs/figures/leaderboard.md.

The audits resume, so after a change to one explainer only that one runs again. The timings want an idle machine.
"""

import argparse
import time
from pathlib import Path

from benchmarks.common.machine import machine
from benchmarks.common.results import add_folders, read_results, update_results
from benchmarks.quality.boards import BOARDS, FOLDER, TIMED_DOCUMENTS, Board, audit, measured
from benchmarks.quality.leaderboard_page import page, standings
from benchmarks.quality.leaderboard_plot import plot
from saliency_ops.engine.model import prepare
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.selection import select_explainers
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.choices import Choices
from saliency_ops.models.locating import locate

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
        found[name] = round(1000 * sorted(rounds)[len(rounds) // 2] / doc_count, 1)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = [*BOARDS, "times"]
    parser.add_argument(
        "--only", nargs="*", choices=steps, default=steps, help="with no name, only the page is written"
    )
    parser.add_argument("--folder", type=Path, default=FOLDER, help="for the corpora and the stores")
    parser.add_argument("--explainers", nargs="+", help="audit only these, and keep the others' figures")
    add_folders(parser)
    options = parser.parse_args()
    kept = options.results / "leaderboard.json"
    for board in (BOARDS[name] for name in options.only if name in BOARDS):
        audit(board, options.folder, options.explainers or board.explainers)
        others = read_results(kept).get(board.name, {}).get("explainers", {}) if options.explainers else {}
        update_results(kept, board.name, measured(board, options.folder, others))
    audited = [board for board in BOARDS.values() if board.name in read_results(kept)]
    if "times" in options.only:
        timed = {
            BOARDS[name].data: milliseconds(BOARDS[name], audited, count) for name, count in TIMED_DOCUMENTS.items()
        }
        update_results(kept, "times", {"machine": machine(), "milliseconds": timed})
    results = read_results(kept)
    (options.pages / "leaderboard.md").write_text(page(results), "utf-8")
    (options.pages / "leaderboard.png").write_bytes(plot({board.name: standings(board, results) for board in audited}))


if __name__ == "__main__":
    main()
