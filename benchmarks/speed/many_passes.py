"""`integrated-gradients`, `occlusion` and `shapley` beside Captum at equal samples.

Captum runs both ways that its documentation shows: padded batches in corpus order, and one text at a time with that
text's samples in a batch.
"""

from functools import partial

from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed import baselines
from benchmarks.speed.workloads import Subject, arguments, corpus, in_order
from saliency_ops.engine.hardware import DTYPES

SAMPLES = {"integrated-gradients": 10, "occlusion": 0, "shapley": 1}  # few, since both sides' time grows with them
_ROWS_AT_ONCE = 32


def main() -> None:
    parser = arguments(__doc__, ["sst2"])
    parser.add_argument("--documents", type=int, default=8)
    options = parser.parse_args()
    print(machine())
    for subject in map(Subject.load, options.models):
        for precision in options.precisions:
            rival = subject if precision == "fp32" else subject.frozen(DTYPES[precision])
            baselines.predict(rival, [corpus("sst2")[:4]])  # a warm-up
            for name, samples in SAMPLES.items():
                explainer = subject.explainer([spec := f"{name}:samples={samples}" if samples else name], precision)
                captum = partial(baselines.sampled, rival, name=name, samples=samples, rows_at_once=_ROWS_AT_ONCE)
                for data in options.data:
                    texts = corpus(data)[: options.documents]
                    ways = {"in batches": in_order(texts), "text by text": in_order(texts, 1)}
                    contenders = {way: partial(captum, batches) for way, batches in ways.items()}
                    seconds = race(contenders | {"ours": partial(explainer.explain, texts)}, options.rounds)
                    ratios = ", ".join(f"{seconds[way] / seconds['ours']} Captum {way}" for way in ways)
                    print(f"{subject.name}, {precision}, {len(texts)} of {data}, {spec}: {ratios}", flush=True)


if __name__ == "__main__":
    main()
