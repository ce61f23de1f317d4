"""`saliency audit` on Ray beside the bare engine: its start, its overhead, its growth, and the size of its store.

The corpus is SST-2's training phrases and the explainer `gradcam`, with no games or report. Short texts and one pass
leave the pipeline the least work to hide behind. The start is timed on a few rows, so that it holds next to no
explaining.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.common.command import SALIENCY
from benchmarks.common.data import DATA, DISTILBERT, labelled_rows, write_rows
from benchmarks.common.machine import machine
from benchmarks.common.timing import Rounds, race
from saliency_ops import Explainer, connect
from saliency_ops.explainers.run import explain
from saliency_ops.models.locating import locate

LOAD = """import sys, torch, transformers as t
t.AutoTokenizer.from_pretrained(sys.argv[1]), t.AutoModelForSequenceClassification.from_pretrained(sys.argv[1])
print(flush=True)"""
_BARE_SHARE = 5  # the bare engine gets every fifth text
_FEW = 4  # rows of a shard, where the start is timed


@dataclass(frozen=True)
class Audit:
    to_first_shard: float  # seconds until it is stored
    after_start: float  # for all the documents, at the speed from then until the command ends
    megabytes: float  # the peak, of all its processes


def command(corpus: Path, count: int, model: str, store: Path, *options: str) -> list[str]:
    own = f"--limit={count}", f"--model={model}", f"--store={store}", *options
    return [str(SALIENCY), "audit", str(corpus), *own, "--explainer=gradcam", "--games=0", "--trials=0", "--no-report"]


def audit(corpus: Path, count: int, model: str, store: Path, *options: str) -> Audit:
    earlier, start, peak = set(store.glob("runs/*")), time.time(), 0
    process = psutil.Popen(command(corpus, count, model, store, *options), stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):  # one of them has just ended
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.5):
                sys.exit("The audit failed.")
            break
    end, (run,) = time.time(), set(store.glob("runs/*")) - earlier
    first = min(path.stat().st_mtime for path in run.glob("results/*/scores/*"))
    shard_size = json.loads((run / "plan.json").read_text())["shard_size"]
    return Audit(first - start, (end - first) * count / (count - shard_size), peak / 1e6)


def seconds_to_load(model: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", LOAD, model], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        assert run.stdout and run.stdout.readline(), f"{model} did not load"
        return time.perf_counter() - start


def print_start(corpus: Path, model: str, folder: Path, rounds: int) -> None:
    shards = f"--shard-size={_FEW}"
    audit(corpus, 2 * _FEW, model, folder / "first", shards)  # it fills the caches of files, bytecode and Prefect
    loads, new, used, finished = list[float](), list[float](), list[float](), list[float]()
    for turn in range(rounds):
        loads.append(seconds_to_load(model))
        new.append(audit(corpus, 2 * _FEW, model, store := folder / f"start-{turn}", shards).to_first_shard)
        used.append(audit(corpus, 3 * _FEW, model, store, shards).to_first_shard)
        start = time.perf_counter()
        subprocess.run(command(corpus, 3 * _FEW, model, store, shards), stdout=subprocess.DEVNULL, check=True)
        finished.append(time.perf_counter() - start)
    print(f"The imports and the model's load alone: {Rounds(loads).median:.1f} s")
    for what, seconds in (
        ("To the first shard, in a new store", Rounds(new)),
        ("To the first shard, in a store with another run", Rounds(used)),
        ("The whole command, with nothing to do", Rounds(finished)),
    ):
        print(f"{what}: {seconds.median:.1f} s, {seconds / Rounds(loads)} that")


def weightless(model: str, folder: Path) -> str:
    """DistilBERT's tokenizer before a model that costs next to nothing, so that only the pipeline is left."""
    config = AutoConfig.from_pretrained(model, n_layers=1, n_heads=1, dim=8, hidden_dim=8)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(model).save_pretrained(folder)
    return str(folder)


def print_sizes(store: Path, seconds: float) -> None:
    ((tokens,),) = connect(store).sql("select sum(token_count) from documents").fetchall()
    print(f"{tokens:,} tokens, {tokens / seconds:,.0f} a second. Bytes a token:")
    parts = {"scores": "runs/*/results/*/scores/*", "sums": "runs/*/results/*/*_sums.parquet"}
    for name, pattern in (parts | {"documents": "runs/*/documents/*", "corpus": "corpus/*"}).items():
        print(f"  {name} {sum(path.stat().st_size for path in store.glob(pattern)) / tokens:.1f}")


def print_growth(corpus: Path, texts: list[str], source: str, folder: Path, rounds: int) -> None:
    explainer, count = Explainer(source, ["gradcam"], "auto"), len(texts)
    model, specs = explainer._model, list(explainer._specs.values())
    examples = model.problem.encode(texts)
    sample = examples[::_BARE_SHARE]
    bare, small, large = list[float](), list[Audit](), list[Audit]()
    for turn in range(rounds):
        small.append(audit(corpus, count // 10, source, folder / f"small-{turn}"))
        bare += race({"bare": lambda: explain(model, sample, specs)}, 1)["bare"].values
        large.append(audit(corpus, count, source, store := folder / f"large-{turn}"))

    def of(audits: list[Audit], figure: str) -> Rounds:
        return Rounds([getattr(each, figure) for each in audits])

    engine, after = Rounds(bare) * (sum(map(len, examples)) / sum(map(len, sample))), of(large, "after_start")
    print(f"{count:,} documents in {model.precision}, after the start: {after.median:.1f} s")
    print(f"  {engine / after} the bare engine's speed")
    print(f"Ten times the documents: {after / of(small, 'after_start')} the time after the start")
    print(f"  {of(large, 'megabytes') / of(small, 'megabytes')} the memory, {of(large, 'megabytes').median:.0f} MB")
    print_sizes(store, after.median)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--weightless", action="store_true", help="a tiny model in its place: the pipeline's own limit")
    parser.add_argument("--documents", type=int, default=10_000, help="of the larger audit")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["start", "growth"])
    options = parser.parse_args()
    texts = [row["text"] for row in labelled_rows(DATA["sst2-phrases"])[: options.documents]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus = write_rows(folder / "corpus.jsonl", ({"text": text} for text in texts))
        # As a folder, so that neither side waits for the Hub.
        source = (
            weightless(options.model, folder / "model") if options.weightless else str(locate(options.model).folder)
        )
        print(f"{options.model}{' without weights' * options.weightless}; {machine()}")
        if options.only != "growth":
            print_start(corpus, source, folder, options.rounds)
        if options.only != "start":
            print_growth(corpus, texts, source, folder, options.rounds)


if __name__ == "__main__":
    main()
