"""The time of eight explainers that share one pass, beside that of `attcat` alone, on SST-2's validation set.

Both sides go from texts to a prediction and scores. They take turns, and the ratio is the median over rounds.
"""

import argparse
from functools import partial

from benchmarks.common.data import DATA, DISTILBERT, labelled_rows
from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from saliency_ops import Explainer
from saliency_ops.engine.hardware import best_device, resolve_precision

EIGHT = ["gradcam", "cat", "attcat", "gradsam", "rollout", "raw-attention", "att-grads", "generic-attention"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--limit", type=int, help="use only this many texts")
    parser.add_argument("--join", type=int, default=1, help="sentences a text: long ones have large attention maps")
    options = parser.parse_args()
    device, sentences = best_device(), [str(row["text"]) for row in labelled_rows(DATA["sst2"])]
    starts = range(0, len(sentences), options.join)
    texts = [" ".join(sentences[start : start + options.join]) for start in starts][: options.limit]
    precision = resolve_precision(options.precision, device)
    explainers = {
        "attcat": Explainer(options.model, ["attcat"], precision),
        "all eight": Explainer(options.model, EIGHT, precision),
    }
    for explainer in explainers.values():
        explainer.explain(texts[: max(1, 64 // options.join)])  # a warm-up
    seconds = race({name: partial(each.explain, texts) for name, each in explainers.items()}, options.rounds)
    print(f"{options.model}, {precision}, {len(texts)} texts; {machine()}")
    for name, times in seconds.items():
        print(f"{name:10} {len(texts) / times.median:8.1f} documents/s")
    print(f"All eight take {seconds['all eight'] / seconds['attcat']} the time of attcat alone.")


if __name__ == "__main__":
    main()
