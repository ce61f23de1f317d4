"""Does hiding the top tokens of a contrast close the gap between its two classes sooner than the plain explanation's?

Both rankings play the hiding game between the predicted class and the foil, on short held-out rows of AG News.
"""

import argparse
import random
from collections.abc import Iterator
from copy import copy

import numpy as np
from scipy import stats
from scipy.special import logit

from benchmarks.common.data import DATA, SHARED, labelled_rows
from benchmarks.common.machine import machine
from benchmarks.common.results import markdown_table
from saliency_ops.engine.model import Model, prepare
from saliency_ops.evaluation.games import Entry, area_under, play
from saliency_ops.explainers.results import Explained
from saliency_ops.explainers.run import explain
from saliency_ops.explainers.specs import parse_spec
from saliency_ops.models.checkpoint import load_checkpoint
from saliency_ops.models.choices import RUNNER_UP
from saliency_ops.models.locating import locate
from saliency_ops.problems.base import Example, Head, Target

FIGURES = {
    "Mean gap, in logits": lambda target, step: logit(step.probability),
    "Hiding area": lambda target, step: step.predicted == target.name,
}


def against(head: Head, foil: str, plain: Explained) -> Target:
    contrasting = copy(head)
    contrasting.foil = foil
    return contrasting.contrasted(plain.target, plain.outputs)


def measure(model: Model, examples: list[Example], explainer: str, generator: random.Random) -> Iterator[list[str]]:
    """A row for each foil and figure."""
    head, (spec,) = model.problem.head, parse_spec(explainer, model.engine.layer_count)
    plains = explain(model, examples, [spec])
    others = [generator.choice([name for name in head.classes if name != each.target.name]) for each in plains]
    foils = [RUNNER_UP] * len(examples) + others
    targets = [against(head, foil, plain) for foil, plain in zip(foils, plains * 2, strict=True)]
    contrasts = explain(model, examples * 2, [spec], targets)
    entries = [
        Entry(example, plain.outputs, contrast.target, result.scores[spec])
        for example, plain, contrast in zip(examples * 2, plains * 2, contrasts, strict=True)
        for result in (plain, contrast)
    ]
    games = play(model, entries, ["hiding"])
    for title, height in FIGURES.items():
        curves = [[height(entry.target, step) for step in steps] for entry, steps in zip(entries, games, strict=True)]
        areas = np.reshape([area_under(curve) for curve in curves], (2, len(examples), 2))
        for foil, pairs in zip(["Runner-up", "Another class, at random"], areas, strict=True):
            plain, contrast = pairs.T
            low, high = stats.ttest_rel(contrast, plain).confidence_interval()
            difference = f"{(contrast - plain).mean():+.3f} ({low:+.3f} to {high:+.3f})"
            yield [foil, title, f"{plain.mean():.3f}", f"{contrast.mean():.3f}", difference]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=str(SHARED / "models" / "roberta-ag-news"))
    parser.add_argument("--explainer", default="gates")
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--max-tokens", type=int, default=32, help="longer rows are passed over, and not cut")
    options = parser.parse_args()
    model, generator = prepare(load_checkpoint(locate(options.model)), "fp32"), random.Random(0)
    examples = model.problem.encode([row["text"] for row in labelled_rows(DATA["ag-news"])])
    short = [example for example in examples if len(example) <= options.max_tokens]
    rows = list(measure(model, generator.sample(short, options.rows), options.explainer, generator))
    print(f"{machine()}; {options.rows} of the {len(short):,} test rows of at most {options.max_tokens} tokens")
    print(markdown_table(["Foil", "Figure", "Plain", "With the foil", "Difference, with its 95% interval"], rows))


if __name__ == "__main__":
    main()
