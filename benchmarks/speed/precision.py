"""What a lower precision changes: predictions and their cost, the ranks of the scores, and the games' areas.

Each precision makes its own predictions and scores, and plays its own games, as an audit in it would.
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from benchmarks.common.data import DATA, labelled_rows
from benchmarks.common.machine import machine
from benchmarks.common.timing import Rounds
from benchmarks.speed.workloads import Subject
from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import Entry, Step, play
from saliency_ops.explainers.run import explain

GAMES = ("hiding", "revealing")
_ROUNDS = 4  # each has its own texts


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


def print_predictions(subject: Subject, texts: list[str], precision: str) -> None:
    """The time is the processor's, and includes making close predictions again in fp32."""
    models = [subject.explainer(["random"], each)._model for each in ("fp32", precision)]
    examples = models[0].problem.encode(texts)
    outputs, seconds = ([], []), ([], [])
    for model in models:  # the first pass packs the weights
        model.engine.outputs([Variant(examples[0])])
    for turn in range(_ROUNDS):
        for model, found, taken in zip(models, outputs, seconds, strict=True):
            start = time.process_time()
            found += [each.outputs for each in explain(model, examples[turn::_ROUNDS], [])]
            taken.append(time.process_time() - start)
    exact, rough = np.array(outputs)
    errors = np.abs(rough - exact).max(1)
    print(
        f"{len(texts)} predictions in {precision}: {Rounds(seconds[0]) / Rounds(seconds[1])} fp32's speed;"
        f" {np.mean(exact.argmax(1) == rough.argmax(1)):.1%} equal, with {models[1].referee.checked_count} checked;"
        f" a logit's error has the median {np.median(errors):.3f}, and is at most {errors.max():.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert")
    parser.add_argument("--data", default="sst2", help="a set whose labels are the model's")
    parser.add_argument("--documents", type=int, default=100)
    parser.add_argument("--predictions", type=int, default=500, help="documents that are only predicted")
    parser.add_argument("--precisions", nargs="+", default=["bf16"])
    parser.add_argument("--explainers", nargs="+", default=["gates", "decoded-gradcam"])
    options = parser.parse_args()
    subject, rows = Subject.load(options.model), labelled_rows(DATA[options.data])[: options.documents]
    print(f"{subject.name}, {len(rows)} of {options.data}; {machine()}")
    exact = outcomes(subject, rows, options.explainers, "fp32")
    for precision in options.precisions:
        texts = [row["text"] for row in labelled_rows(DATA[options.data])[: options.predictions]]
        print_predictions(subject, texts, precision)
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
