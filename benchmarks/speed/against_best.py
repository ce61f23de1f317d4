"""`gradcam:layer=0` beside Captum at its best: sorted by length, weights frozen, the same precision.

It also gives the engine's useful FLOP/s, as a share of the machine's best large matrix product.
"""

from functools import partial

from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed import baselines
from benchmarks.speed.peak import Peak
from benchmarks.speed.workloads import Subject, arguments, by_length, corpus, useful_flops
from saliency_ops.engine.hardware import DTYPES, best_device


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--batches", type=int, default=2, help="of the sorted corpus, evenly spaced")
    parser.add_argument("--tokens", type=int, default=1024, help="in each of Captum's batches")
    options = parser.parse_args()
    print(machine())
    for subject in map(Subject.load, options.models):
        for precision in options.precisions:
            frozen, explainer = subject.frozen(DTYPES[precision]), subject.explainer(["gradcam:layer=0"], precision)
            baselines.gradcam(frozen, [corpus("sst2")[:4]])  # a warm-up
            products = Peak(precision, best_device())
            for data in options.data:
                batches = by_length(subject, corpus(data), options.tokens, options.batches)
                texts = [text for batch in batches for text in batch]
                contenders = {
                    "ours": partial(explainer.explain, texts),
                    "Captum": partial(baselines.gradcam, frozen, batches),
                    "one pass": partial(baselines.gradcam, frozen, batches, in_one_pass=True),
                }
                seconds, lengths = race(contenders | products.contenders, options.rounds), subject.lengths(texts)
                ours, engine = seconds["ours"], explainer._model.engine.name
                line = (
                    f"{subject.name}, {engine} engine, {precision}, {len(texts)} of {data}:"
                    f" {sum(lengths) / ours.median:,.0f} tokens/s, {seconds['Captum'] / ours} Captum,"
                    f" {seconds['one pass'] / ours} Captum in one pass"
                )
                if engine == "tuned":
                    useful, peak = (
                        useful_flops(subject.module.config, lengths) / ours.median,
                        products.flops(seconds),
                    )
                    line += f"; {useful / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s, {useful / peak:.0%}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
