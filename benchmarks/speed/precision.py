"""What a lower precision changes: predictions, the ranks of the scores, and the games' areas. It times nothing.

Each precision makes its own predictions and scores, and plays its own games, as an audit in it would.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from benchmarks.common.data import DATA, labelled_rows
from benchmarks.common.machine import machine
from benchmarks.speed.workloads import Subject
from saliency_ops.basics.arrays import Floats
from saliency_ops.evaluation.games import Entry, Step, play
from saliency_ops.explainers.run import explain

GAMES = ("hiding", "revealing")


@dataclass(frozen=True)
class Outcome:
    predicted: str
    scores: Floats  # of the content
    areas: list[float]  # under each game's curve of accuracy


def outcomes(subject: Subject, rows: list[dict], names: list[str], precision: str) -> dict[str, list[Outcome]]:
    explainer = subject.explainer(names, precision)
    model, specs = explainer._model, list(explainer._specs.values())
    examples = model.problem.encode([row["text"] for row in rows])
    results = explain(model, examples, specs)
    cases = [(spec, *each) for spec in specs for each in zip(rows, examples, results, strict=True)]
    entries = [Entry(example, each.outputs, each.target, each.scores[spec]) for spec, _, example, each in cases]
    found: dict[str, list[Outcome]] = {str(spec): [] for spec in specs}
    for (spec, row, *_), entry, steps in zip(cases, entries, play(model, entries), strict=True):
        areas = [_area(steps, game, model.problem.head.classes[row["label"]]) for game in GAMES]
        found[str(spec)].append(Outcome(entry.target.name, entry.scores[entry.example.content], areas))
    return found


def _area(steps: list[Step], game: str, label: str) -> float:
    curve = [(step.predicted == label, step.fraction) for step in steps if step.game == game]
    return float(np.trapezoid(*np.array(curve).T))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert")
    parser.add_argument("--data", default="sst2", help="a set whose labels are the model's")
    parser.add_argument("--documents", type=int, default=100)
    parser.add_argument("--precisions", nargs="+", default=["bf16"])
    parser.add_argument("--explainers", nargs="+", default=["gates", "decoded-gradcam"])
    options = parser.parse_args()
    subject, rows = Subject.load(options.model), labelled_rows(DATA[options.data])[: options.documents]
    print(f"{subject.name}, {len(rows)} of {options.data}; {machine()}")
    exact = outcomes(subject, rows, options.explainers, "fp32")
    for precision in options.precisions:
        for spec, lower in outcomes(subject, rows, options.explainers, precision).items():
            pairs = list(zip(exact[spec], lower, strict=True))
            correlations = [spearmanr(first.scores, second.scores).statistic for first, second in pairs]
            changes = np.array([np.subtract(second.areas, first.areas) for first, second in pairs])
            halves = 1.96 * changes.std(0, ddof=1) / np.sqrt(len(pairs))
            moved = zip(GAMES, changes.mean(0), halves, strict=True)
            agreement = np.mean([first.predicted == second.predicted for first, second in pairs])
            print(
                f"{spec} in {precision}: {agreement:.1%} equal predictions;"
                f" rank correlation {np.nanmean(correlations):.3f}, lowest {np.nanmin(correlations):.2f};"
                f" {', '.join(f'{game} {mean:+.4f} ± {half:.4f}' for game, mean, half in moved)}"
            )


if __name__ == "__main__":
    main()
