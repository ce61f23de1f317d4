"""A whole default audit of many sentences, from its start to its report, beside plain prediction of them.

The sentences are those of IMDB's reviews. Options that are not listed here go to `saliency audit`.
"""

import argparse
import random
import re
import tempfile
import time
from pathlib import Path

from benchmarks.common.command import run_audit
from benchmarks.common.data import DATA, DISTILBERT, labelled_rows, write_rows
from benchmarks.common.machine import machine
from benchmarks.speed import baselines
from benchmarks.speed.workloads import Subject, in_order

_TIMED_EVERY = 20  # of plain prediction's batches, once before the audit and once after


def sentences(count: int) -> list[str]:
    """All distinct, so that none is explained for free."""
    reviews = (row["text"].replace("<br />", " ") for row in labelled_rows(DATA["imdb"]))
    found = {each.strip(): None for text in reviews for each in re.split(r"(?<=[.!?]) ", text) if len(each.split()) > 2}
    return random.Random(0).sample(list(found), count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--documents", type=int, default=20_000)
    options, others = parser.parse_known_args()
    texts, subject = sentences(options.documents), Subject.load(options.model)
    batches = in_order(texts)

    def plain_seconds(first: int) -> float:
        """For all the batches, in proportion to their tokens and padding."""
        cells = [len(batch) * max(subject.lengths(batch)) for batch in batches]
        start = time.perf_counter()
        baselines.predict(subject, batches[first::_TIMED_EVERY])
        return (time.perf_counter() - start) * sum(cells) / sum(cells[first::_TIMED_EVERY])

    with tempfile.TemporaryDirectory() as name:
        corpus, before = write_rows(Path(name, "corpus.jsonl"), ({"text": text} for text in texts)), plain_seconds(0)
        start = time.perf_counter()
        run_audit(corpus, options.model, Path(name, "store"), *others)
        seconds = time.perf_counter() - start
    after = plain_seconds(1)
    print(f"{len(texts):,} sentences of {sum(subject.lengths(texts)) / len(texts):.0f} tokens; {machine()}")
    print(f"The audit: {seconds:.0f} s. Plain prediction: {before:.0f} s before it, and {after:.0f} s after.")
    print(f"The audit takes {2 * seconds / (before + after):.2f} of plain prediction's time.")


if __name__ == "__main__":
    main()
