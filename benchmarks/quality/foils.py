"""Does hiding the top tokens of a contrast close the gap between its two classes sooner than the plain explanation's?

Both rankings play the hiding game between the predicted class and the foil, on short held-out rows of AG News.
"""

import argparse
import random
from statistics import fmean

from scipy import stats
from scipy.special import logit

from benchmarks.common.data import DATA, SHARED, labelled_rows
from benchmarks.common.machine import machine
from benchmarks.common.results import markdown_table
from saliency_ops.engine.model import Model, prepare
from saliency_ops.evaluation.games import Entry, area_under, play
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_spec
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.choices import RUNNER_UP
from saliency_ops.models.locating import locate
from saliency_ops.problems.base import Example

FOILS = "Runner-up", "Another class, at random"
FIGURES = "Mean gap, in logits", "Hiding area"


def measure(
    model: Model, example: Example, explainer: str, generator: random.Random
) -> dict[tuple[str, str], list[float]]:
    """By foil and figure, the result of the plain explanation and that of the contrast."""
    head, (spec,) = model.problem.head, parse_spec(explainer, model.engine.layer_count)
    head.foil = None
    (plain,) = explain(model, [example], [spec])
    targets = []
    for foil in RUNNER_UP, generator.choice([name for name in head.classes if name != plain.target.name]):
        head.foil = foil
        targets.append(head.contrasted(plain.target, plain.outputs))
    entries = [
        Entry(example, plain.outputs, target, result.scores[spec])
        for target, contrast in zip(targets, explain(model, [example] * 2, [spec], targets), strict=True)
        for result in (plain, contrast)
    ]
    games, found = play(model, entries, ["hiding"]), {}
    for foil, pair in zip(FOILS, (games[:2], games[2:]), strict=True):
        found[foil, FIGURES[0]] = [area_under([logit(step.probability) for step in steps]) for steps in pair]
        found[foil, FIGURES[1]] = [
            area_under([step.predicted == plain.target.name for step in steps]) for steps in pair
        ]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=str(SHARED / "models" / "roberta-ag-news"))
    parser.add_argument("--explainer", default="gates")
    parser.add_argument("--rows", type=int, default=80)
    parser.add_argument("--max-tokens", type=int, default=32, help="longer rows are passed over, and not cut")
    options = parser.parse_args()
    model, generator = prepare(load_checkpoint(locate(options.model)), "fp32"), random.Random(0)
    examples = model.problem.encode([row["text"] for row in labelled_rows(DATA["ag-news"])])
    short = [example for example in examples if len(example) <= options.max_tokens]
    results = [measure(model, each, options.explainer, generator) for each in generator.sample(short, options.rows)]
    rows = []
    for key in results[0]:
        plain, contrast = zip(*(result[key] for result in results), strict=True)
        low, high = stats.ttest_rel(contrast, plain).confidence_interval()
        difference = f"{fmean(contrast) - fmean(plain):+.3f} ({low:+.3f} to {high:+.3f})"
        rows.append([*key, f"{fmean(plain):.3f}", f"{fmean(contrast):.3f}", difference])
    print(f"{machine()}; {options.rows} of the {len(short):,} test rows of at most {options.max_tokens} tokens")
    print(markdown_table(["Foil", "Figure", "Plain", "With the foil", "Difference, with its 95% interval"], rows))


if __name__ == "__main__":
    main()
