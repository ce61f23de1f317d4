"""A million documents through a whole audit on Ray with a tiny model, and then through a query, `verify` and `forget`.

All of the audit's options are at their defaults, but for the number of workers. Times are by the clock.
"""

import argparse
import json
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import psutil

from benchmarks.common.command import SALIENCY
from benchmarks.common.data import write_rows
from benchmarks.common.machine import machine
from benchmarks.common.results import markdown_table
from benchmarks.speed.made_up_corpus import made_up_rows, write_model

_WORDS, _CLASSES, _FILE_ROWS, _FORGOTTEN = 10, 4, 10_000, 10
COUNTS = """
select
    (select count(*) from documents where status = 'ok') as documents,
    (select count(distinct doc_id) from documents) as ids,
    (select count(*) from token_scores where position = 0) as explained,
    (select sum(doc_count)::bigint from class_words where word = '.') as summed,
    (select count(distinct row_index) from sentence_scores) as with_sentences,
    (select sum(token_count)::bigint from documents) as tokens,
    (select list(distinct explainer) from class_words) as explainers"""


def write_file(folder: Path, number: int) -> None:
    write_rows(folder / f"{number:06}.jsonl", islice(made_up_rows(_WORDS, _CLASSES, number), _FILE_ROWS))


def run(store: Path, costs: list[list[str]], *arguments: str) -> str:
    """Returns the command's output, and adds its row to `costs`."""
    driver = worker = together = 0
    with tempfile.TemporaryFile("w+") as output:
        start, process = time.monotonic(), psutil.Popen([SALIENCY, *arguments, f"--store={store}"], stdout=output)
        while process.poll() is None:
            with suppress(psutil.Error):  # one of them has just ended
                sizes = {each: each.memory_info().rss for each in (process, *process.children(recursive=True))}
                workers = [size for each, size in sizes.items() if each.name().startswith("ray::")]
                driver, worker = max(driver, sizes[process]), max([worker, *workers])
                together = max(together, sum(sizes.values()))
            time.sleep(0.25)
        if process.returncode:
            sys.exit(f"saliency {arguments[0]} failed.")
        peaks = (f"{each / 2**20:,.0f}" if each else "" for each in (driver, worker, together))
        costs.append([arguments[0], f"{time.monotonic() - start:,.0f}", *peaks])
        print(*costs[-1], file=sys.stderr)
        output.seek(0)
        return output.read()


def checked(output: str, count: int) -> dict[str, Any]:
    """Every document has a full stop, and is explained for one class."""
    (row,) = json.loads(output)
    if wrong := {name: row[name] for name in list(row)[:5] if row[name] != count}:
        sys.exit(f"These should be {count:,}: {wrong}")
    return dict(row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000, help=f"a multiple of {_FILE_ROWS:,}")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="a new one, for the corpus, the model and the store"
    )
    options = parser.parse_args()
    file_count, costs = options.documents // _FILE_ROWS, list[list[str]]()
    with tempfile.TemporaryDirectory() as scratch:
        folder, count = options.keep or Path(scratch), file_count * _FILE_ROWS
        corpus, model, store, ids = (folder / name for name in ("corpus", "model", "store", "ids.txt"))
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
            written = processes.map(partial(write_file, corpus), range(file_count))
            write_model(model, _CLASSES)
            list(written)
        saliency = partial(run, store, costs)
        given = f"--model={model}", f"--workers={options.workers}", "--id=id", "--keep=desk"
        print(machine(), saliency("audit", str(corpus), *given), saliency("runs", "--stages"), sep="\n\n")
        found = checked(saliency("query", COUNTS, "--format=json"), count)
        sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
        print(f"{count:,} documents of {found['tokens']:,} tokens, each explained once by {found['explainers']}.")
        print(f"The store has {len(sizes):,} files and {sum(sizes) / 1e6:,.0f} MB.\n", flush=True)
        saliency("verify")
        ids.write_text("".join(f"d{row * file_count // _FORGOTTEN}-{row}\n" for row in range(_FORGOTTEN)))
        saliency("forget", f"--ids={ids}")
        checked(saliency("query", COUNTS, "--format=json"), count - _FORGOTTEN)
    print(markdown_table(["Command", "Seconds", "Its own peak in MB", "A worker's", "All processes'"], costs))


if __name__ == "__main__":
    main()
