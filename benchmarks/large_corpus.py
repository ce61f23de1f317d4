"""Time and memory to plan a JSONL file and read every shard of it, at two sizes. Each runs in a process of its own."""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import stage_corpus
from saliency_ops.tasks.settings import Reading
from saliency_ops.tasks.store import Store
from saliency_ops.tasks.store.parts import read_rows

SHARD_ROWS = 2000
REVIEWS = Path(__file__).parents[1] / "examples" / "reviews.jsonl"


def write_corpus(path: Path, megabytes: int) -> None:
    """Rows of about 1 kB, each a different mix of the bundled reviews."""
    texts, generator = [json.loads(line)["text"] for line in REVIEWS.read_text().splitlines()], random.Random(0)
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            row = {"text": " ".join(generator.choices(texts, k=12)), "label": generator.randrange(2)}
            file.write(json.dumps(row).encode() + b"\n")


def measure(path: Path) -> None:
    start = time.perf_counter()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        store = Store.at(folder)
        staged = stage_corpus(store, open_corpus(Reading(corpus=(str(path),))))
        rows = range(staged.row_count)
        count = sum(len(read_rows(store, staged.parts, rows[first:][:SHARD_ROWS])) for first in rows[::SHARD_ROWS])
        seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(json.dumps({"rows": count, "seconds": seconds, "megabytes": usage.ru_maxrss / 1024}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs=2, default=[100, 1000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.measure)
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: Path(folder, f"{size}.jsonl") for size in options.megabytes}
        for size, path in paths.items():
            write_corpus(path, size)
        rounds = [
            [
                json.loads(subprocess.check_output([sys.executable, __file__, f"--measure={path}"]))
                for path in paths.values()
            ]
            for _ in range(options.rounds)
        ]
    for key in "rows", "seconds", "megabytes":
        small, large = (statistics.median(each[size][key] for each in rounds) for size in (0, 1))
        ratios = sorted(large[key] / small[key] for small, large in rounds)
        print(f"{key}: {small:,.1f} and {large:,.1f}, {large / small:.2f}× ({ratios[0]:.2f} to {ratios[-1]:.2f})")


if __name__ == "__main__":
    main()
