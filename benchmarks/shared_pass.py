"""The time of eight explainers that share one pass, beside that of `attcat` alone, on SST-2's validation set.

Both sides go from texts to a prediction and scores. They take turns, and the ratio is the median over rounds.
"""

import argparse
import statistics
import time

from common import DISTILBERT, machine, sst2_validation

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
    device, sentences = best_device(), [str(row["text"]) for row in sst2_validation()]
    starts = range(0, len(sentences), options.join)
    texts = [" ".join(sentences[start : start + options.join]) for start in starts][: options.limit]
    precision = resolve_precision(options.precision, device)
    contenders = {
        "attcat": Explainer(options.model, ["attcat"], precision),
        "all eight": Explainer(options.model, EIGHT, precision),
    }

    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for explainer in contenders.values():
        explainer.explain(texts[: max(1, 64 // options.join)])  # warm-up
    for turn in range(options.rounds):
        for name in sorted(contenders, reverse=turn % 2 == 0):  # neither always goes first
            start = time.perf_counter()
            explanations = contenders[name].explain(texts)
            seconds[name].append(time.perf_counter() - start)

    length = statistics.mean(len(each.tokens) for each in explanations)
    print(
        f"{options.model}, {precision}, {len(texts)} texts of {length:.0f} tokens on average, {options.rounds} rounds"
    )
    print(machine(device))
    for name, times in seconds.items():
        print(f"{name:10} {len(texts) / statistics.median(times):8.1f} documents/s")
    ratios = sorted(eight / one for eight, one in zip(seconds["all eight"], seconds["attcat"], strict=True))
    print(f"All eight cost {statistics.median(ratios):.2f}x attcat alone ({ratios[0]:.2f} to {ratios[-1]:.2f}).")


if __name__ == "__main__":
    main()
