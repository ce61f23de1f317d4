"""Time and memory to plan a JSONL file and read every shard of it, at two sizes. Each runs in a process of its own."""

import argparse
import json
import random
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common.data import review_texts
from benchmarks.common.timing import Rounds, race
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import stage_corpus
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.parts import read_rows

SHARD_ROWS = 2000


def write_corpus(path: Path, megabytes: int) -> None:
    """Rows of about 1 kB, each a different mix of the bundled reviews."""
    texts, generator = review_texts(), random.Random(0)
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            row = {"text": " ".join(generator.choices(texts, k=12)), "label": generator.randrange(2)}
            file.write(json.dumps(row).encode() + b"\n")


def read_all(path: Path) -> float:
    """Returns the most megabytes that this process has held so far."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        store = Store.at(folder)
        staged = stage_corpus(store, open_corpus(Reading(corpus=(str(path),))))
        rows = range(staged.row_count)
        for first in rows[::SHARD_ROWS]:
            read_rows(store, staged.parts, rows[first:][:SHARD_ROWS])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs=2, default=[100, 1000])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sizes = dict(zip(("small", "large"), options.megabytes, strict=True))
    peaks: dict[str, list[float]] = {name: [] for name in sizes}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for name in sizes}
        write_corpus(warm_up := Path(folder, "warm-up.jsonl"), 1)
        for name, size in sizes.items():
            write_corpus(Path(folder, f"{name}.jsonl"), size)
            processes[name].submit(read_all, warm_up).result()  # so that no round pays for starting and importing

        def read(name: str) -> None:
            peaks[name].append(processes[name].submit(read_all, Path(folder, f"{name}.jsonl")).result())

        seconds = race({name: partial(read, name) for name in sizes}, options.rounds)
    for unit, figures in {"seconds": seconds, "MB at the peak": {name: Rounds(peaks[name]) for name in sizes}}.items():
        small, large = figures["small"], figures["large"]
        print(f"{small.median:,.1f} and {large.median:,.1f} {unit}, {large / small}")


if __name__ == "__main__":
    main()
