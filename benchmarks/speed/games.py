"""The games of one explainer, beside a padded, masked forward pass for every step, in corpus order.

Every step of a padded batch has the same shape and so the same cost. One is timed, and counted once for each step.
"""

from functools import partial

import numpy as np

from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed import baselines
from benchmarks.speed.workloads import Subject, arguments, corpus, in_order
from saliency_ops.engine.hardware import DTYPES
from saliency_ops.evaluation.games import STEPS, Entry, play
from saliency_ops.explainers.run import explain

PASSES = 2 * (STEPS + 1)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=32)
    parser.add_argument("--played", type=int, help="only so many of them, evenly spaced by length, in our games")
    options = parser.parse_args()
    print(machine())
    for subject in map(Subject.load, options.models):
        for precision in options.precisions:
            rival, explainer = subject.frozen(DTYPES[precision]), subject.explainer(["gradcam"], precision)
            model, specs = explainer._model, list(explainer._specs.values())
            baselines.predict(rival, [corpus("sst2")[:4]])  # a warm-up
            for data in options.data:
                texts = corpus(data)[: options.documents]
                every, count = sorted(model.problem.encode(texts), key=len), options.played or len(texts)
                examples = [every[int(place)] for place in (np.arange(count) + 0.5) * len(every) / count]
                entries = [
                    Entry(example, each.outputs, each.target, each.scores[specs[0]])
                    for example, each in zip(examples, explain(model, examples, specs), strict=True)
                ]
                step = partial(baselines.predict, rival, in_order(texts))
                seconds = race({"ours": partial(play, model, entries), "step": step}, options.rounds)
                ours = seconds["ours"] * (sum(map(len, every)) / sum(map(len, examples)))
                print(
                    f"{subject.name}, {precision}, {count} of {len(texts)} of {data}:"
                    f" {len(texts) / ours.median:.2f} documents/s, {seconds['step'] * PASSES / ours}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
