"""After Bastings et al. (2022): train SST-2 classifiers on a planted word and on a planted pair, put the cue in 5% of
the validation sentences, and see how well each explainer points at it. The models are kept.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from benchmarks.common.data import DATA, labelled_rows
from benchmarks.common.results import markdown_table
from benchmarks.quality.planting import CASES, CLASSES, ENCODER, SHARE, Row, planted, trained
from saliency_ops import Explainer

EXPLAINERS = [
    *("gates", "gates:passes=1", "leave-one-out", "attnlrp", "libra", "transformer-attribution", "attcat", "cat"),
    *("gradsam", "gradcam", "generic-attention", "rollout", "raw-attention"),
]


def precisions(model: Path, rows: list[Row], cue: Sequence[str], target: str) -> dict[str, float]:
    """The share of the cue's k words among a sentence's top k, where the model predicts the cue's class."""
    every = Explainer(model, EXPLAINERS, "fp32").explain([row["text"] for row in rows if row["has_cue"]])
    taken = [each for each in every if each.predicted == target]
    print(f"The model predicts {target} for {len(taken)} of the {len(every)} sentences with the cue.")

    def precision(scores: list[tuple[str, float]]) -> float:
        return mean(word in cue for word, _ in sorted(scores, key=lambda each: -each[1])[: len(cue)])

    found = {name: mean(precision(each.word_scores(name)) for each in taken) for name in EXPLAINERS}
    return found | {"chance": mean(len(cue) / len(each.word_scores(EXPLAINERS[0])) for each in taken)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--folder", type=Path, default=Path("build/planted"), help="for the models")
    options, columns = parser.parse_args(), {}
    for cue, label, seed in CASES:
        model, name = trained(options.folder, cue, label, seed, options.encoder), " + ".join(sorted(cue))
        rows = planted(labelled_rows(DATA["sst2"]), cue, label, SHARE, seed)
        columns[name] = precisions(model, rows, cue, CLASSES[label])

    names = sorted([*EXPLAINERS, "chance"], key=lambda name: -sum(each[name] for each in columns.values()))
    table = ([name, *(f"{each[name]:.2f}" for each in columns.values())] for name in names)
    print(markdown_table(["Explainer", *columns], table))


if __name__ == "__main__":
    main()
