"""What predicting and explaining with `learned` costs, beside plain prediction, our own, and Shapley sampling.

The students are those of `benchmarks.quality.learned`, and no text here was among their lessons.
"""

import argparse
from pathlib import Path

from benchmarks.common.data import DATA, labelled_rows
from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.quality.boards import BOARDS, FOLDER, OURS, RIVAL, Board
from benchmarks.quality.learned import CASES, student_of
from benchmarks.speed import baselines
from benchmarks.speed.workloads import Subject, in_order
from saliency_ops import Explainer
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.run import explain, run_explainers
from saliency_ops.explainers.specs import parse_specs

_TEXTS = {"sst2": 300, "ag-news-leaders": 300, "reviews": 50}
_SLOW_SHARE = 100  # the slow explainers get one text in so many, of the median length, and count by their tokens


def measure(board: Board, folder: Path, precision: str, rounds: int) -> None:
    texts = [row["text"] for row in labelled_rows(DATA[board.data])[-_TEXTS[board.name] :]]
    subject = Subject.load(board.source(folder))
    explainer = Explainer(board.source(folder), None, precision, student=student_of(board, folder))
    model, student = explainer._model, explainer._student
    own, teacher, rival = ([spec] for spec in parse_specs(["learned", OURS, RIVAL], model.engine.layer_count))
    examples = sorted(model.problem.encode(texts), key=len)
    few = examples[len(examples) // 2 :][: max(1, len(examples) // _SLOW_SHARE)]
    contenders = {
        "plain": lambda: baselines.predict(subject, in_order(texts)),
        "ours": lambda: model.engine.outputs(list(map(Variant, model.problem.encode(texts)))),
        "alone": lambda: run_explainers(model.engine, None, model.problem.encode(texts), own, student=student),
        "learned": lambda: explainer.explain(texts),
        OURS: lambda: explain(model, few, teacher),
    }
    if CASES[board.name][-1] == RIVAL:
        contenders[RIVAL] = lambda: explain(model, few, rival)
    explainer.explain(texts[:20]), baselines.predict(subject, [texts[:2]])  # kernels are built at their first use
    seconds, scale = race(contenders, rounds), sum(map(len, examples)) / sum(map(len, few))
    learned = seconds["learned"]
    print(f"{board.title}, in {model.precision}: {sum(map(len, examples)) / learned.median:,.0f} tokens a second")
    print(f"  {seconds['plain'] / learned} as fast as plain prediction")
    print(f"  {learned / seconds['ours']} the time of our prediction")
    print(f"  {seconds['alone'] / seconds['ours']} that time for the student alone")
    for name in seconds.keys() & {OURS, RIVAL}:
        print(f"  {seconds[name] * scale / learned} as fast as {name}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--folder", type=Path, default=FOLDER, help="for the students")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(machine())
    for name in options.only:
        measure(BOARDS[name], options.folder, options.precision, options.rounds)


if __name__ == "__main__":
    main()
