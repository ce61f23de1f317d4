"""`gradcam:layer=0` beside Captum as its tutorials run it, and `decoded-gradcam` beside plain prediction.

All go from texts to a prediction, in batches of 32 in corpus order. Captum and the prediction are in fp32.
"""

from functools import partial

import numpy as np

from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed import baselines
from benchmarks.speed.workloads import Subject, arguments, corpus, in_order

SPEC, DECODED = "gradcam:layer=0", "decoded-gradcam"


def main() -> None:
    parser = arguments(__doc__, ["sst2"])
    parser.add_argument("--documents", type=int, default=96)
    options = parser.parse_args()
    print(machine())
    for subject in map(Subject.load, options.models):
        ours = {
            (spec, each): subject.explainer([spec], each) for spec in (SPEC, DECODED) for each in options.precisions
        }
        for data in options.data:
            texts = corpus(data)[: options.documents]
            expected = baselines.gradcam(subject, in_order(texts)[:1])  # which also warms it up
            rivals = {SPEC: ("Captum", baselines.gradcam), DECODED: ("prediction", baselines.predict)}
            contenders = {name: partial(run, subject, in_order(texts)) for name, run in rivals.values()}
            first = {key: explainer.explain(texts[: len(expected)]) for key, explainer in ours.items()}
            contenders |= {str(key): partial(explainer.explain, texts) for key, explainer in ours.items()}
            seconds = race(contenders, options.rounds)
            for spec, precision in ours:
                (rival, _), own = rivals[spec], seconds[str((spec, precision))]
                print(
                    f"{subject.name}, {data}, {spec} in {precision}: {len(texts) / own.median:.1f} documents/s, {rival}"
                    f" {len(texts) / seconds[rival].median:.1f}, {seconds[rival] / own}"
                )
                if spec == SPEC:
                    pairs = zip(first[spec, precision], expected, strict=True)
                    error = max(
                        np.abs(each.scores[SPEC] - theirs).max() / (theirs.max() or 1) for each, theirs in pairs
                    )
                    print(f"  largest difference from Captum in the first batch: {error:.1e} of a text's top score")


if __name__ == "__main__":
    main()
