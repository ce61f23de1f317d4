"""What a corpus of one-row files costs, and how much of the reading the actors take from the driver.

Every figure is from a process of its own. Times are CPU seconds, so they hold on a busy machine too.
"""

import argparse
import os
import random
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from benchmarks.common.command import SALIENCY
from benchmarks.common.data import DISTILBERT, review_texts, write_rows
from saliency_ops.tasks.audit.copying import Actors
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.staging import stage_corpus
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.settings import Reading, Working
from saliency_ops.tasks.store import Store, create_store

OPTIONS = "--workers=0", "--explainer=gradcam", "--games=0", "--trials=0", "--idf=corpus", "--no-report"


def write_corpus(folder: Path, file_count: int, rows_each: int) -> Path:
    """Equally many rows are the same rows, however they are filed."""
    texts, generator = review_texts(), random.Random(0)
    for number in range(file_count):
        drawn = ((generator.choices(texts, k=2), generator.randrange(2)) for _ in range(rows_each))
        rows = ({"text": " ".join(two), "label": label} for two, label in drawn)
        write_rows(folder / f"{number:06}.jsonl", rows)
    return folder


def contents(store: Path) -> str:
    sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
    return f"{len(sizes):,} store files, {sum(sizes) / 1e6:.2f} MB"


def audit(corpus: Path, model: str, store: Path) -> str:
    command = [SALIENCY, "audit", corpus, f"--model={model}", f"--store={store}", *OPTIONS]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0, "The audit failed."
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB at the peak, {contents(store)}"


def read(corpus: Path, location: Path, workers: int) -> list[float]:
    """The step `read` of an audit, twice: the seconds of each, and the peak in MB. Actors have started before."""
    create_store(store := Store.at(location))
    seconds = []
    with Pool("saliency_ops.tasks.audit.copying:CopyJob", Working(workers=workers)) as pool:
        if workers:
            pool.warm_up()
            while not pool.usage.ready:
                time.sleep(0.1)
        for _ in range(2):
            start = time.process_time()
            stage_corpus(store, open_corpus(Reading(corpus=(str(corpus),)), str(store)), helpers=Actors(pool))
            seconds.append(time.process_time() - start)
    return [*seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]


def apart(corpus: Path, store: Path, workers: int = 0, rounds: int = 1) -> str:
    """The medians over the rounds."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process:
        found = [process.submit(read, corpus, store / str(turn), workers).result() for turn in range(rounds)]
    first, again, peak = map(median, zip(*found, strict=True))
    return f"{first:.2f} s, again {again:.2f} s, {peak:.0f} MB at the peak, {contents(store / '0')}"


def print_audits(folder: Path, count: int) -> None:
    from benchmarks.speed.whole_audit import weightless

    model = weightless(DISTILBERT, folder / "model")
    for files, rows in (1, count), (count, 1):
        corpus = write_corpus(folder / f"{files}-files", files, rows)
        for turn in "first", "again":
            print(f"Audit of {files:,} × {rows:,} rows, {turn}: {audit(corpus, model, folder / f'{files}-store')}")


def print_growth(folder: Path, count: int) -> None:
    for files in count // 10, count, count * 10:
        corpus = write_corpus(folder / f"{files}-files", files, 1)
        print(f"Reading {files:,} one-row files: {apart(corpus, folder / f'{files}-store', rounds=3)}")


def print_actors(folder: Path, count: int) -> None:
    for files, rows in (8, 5 * count), (count, 1):
        corpus = write_corpus(folder / f"{files}-files", files, rows)
        for workers in 0, 2:
            found = apart(corpus, folder / f"{files}-store-{workers}", workers)
            print(f"The driver, reading {files:,} × {rows:,} rows with {workers} actors: {found}")


def main() -> None:
    parts = {"audits": print_audits, "growth": print_growth, "actors": print_actors}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options.files)


if __name__ == "__main__":
    main()
