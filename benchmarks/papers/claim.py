"""Hou and Castanon's claim, through the real pipeline: on SST-2's validation set, Decoded Grad-CAM at layer 7 of a
RoBERTa-base classifier beats layer 0 and a random order in both games. Exits with 1 if it does not.

The audit resumes if it is interrupted. Options that are not listed here go to `saliency audit`.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.common.command import IS_NEWEST_RUN, run_audit
from benchmarks.common.data import DATA, SHARED, labelled_rows, write_rows
from benchmarks.papers.tables import verdict
from saliency_ops import connect

CLAIMED = "decoded-gradcam:layer=7"
RIVALS = ["gradcam:layer=0", "decoded-gradcam:layer=0", "random"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=str(SHARED / "models/roberta-sst2"))
    parser.add_argument("--folder", type=Path, default=Path("build/paper-claim"), help="for the corpus and the store")
    options, others = parser.parse_known_args()
    corpus, store = write_rows(options.folder / "sst2.jsonl", labelled_rows(DATA["sst2"])), options.folder / "store"
    explainers = [f"--explainer={spec}" for spec in [CLAIMED, *RIVALS]]
    run_audit(corpus, options.model, store, "--games=all", "--trials=0", *explainers, *others)

    differences = connect(store).execute(
        f"select baseline, metric, value, ci_low, ci_high from metric_differences where {IS_NEWEST_RUN}"
        " and explainer = ? and baseline in ? order by all",
        [CLAIMED, RIVALS],
    )
    print(f"\n{CLAIMED} less each rival, paired by sentence, with the 95% interval")
    wins = []
    for rival, metric, value, low, high in differences.fetchall():
        wins.append(verdict(metric, low, high) == "better")
        print(f"  {rival:24} {metric:14} {value:+.3f} ({low:+.3f} to {high:+.3f})  {'' if wins[-1] else 'not '}better")
    sys.exit(0 if sum(wins) == 2 * len(RIVALS) else 1)


if __name__ == "__main__":
    main()
