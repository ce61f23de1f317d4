"""Kill a backfill's driver or one of its actors at random moments, run it again, and compare it with a clean one.

Whenever a backfill gets to its end it is compared, and the next begins on a new store.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import torch
from transformers import AutoTokenizer, DistilBertConfig, DistilBertForSequenceClassification

from benchmarks.common.command import SALIENCY
from benchmarks.common.data import DISTILBERT, review_texts, write_rows
from saliency_ops import connect
from saliency_ops.flows.embedded import prefect_api
from saliency_ops.tasks.runtime.janitor import is_alive

DAYS, ROWS_A_DAY = 4, 50
QUERIES = [  # each ends in a number
    "select run_id, doc_id, status, predicted, probability from documents",
    "select run_id, doc_id, explainer, target, position, score from token_scores",
    "select run_id, explainer, target, word, doc_count, score_sum from class_words",
    "select run_id, doc_id, explainer, draw, game, fraction, probability from game_steps",
]


def prepare(folder: Path) -> list[str]:
    """A small random model, so that the time goes into the machinery. Returns the command."""
    torch.manual_seed(0)
    config = DistilBertConfig(dim=64, hidden_dim=128, n_layers=2, n_heads=4, initializer_range=0.2)
    DistilBertForSequenceClassification(config).save_pretrained(folder / "model")
    AutoTokenizer.from_pretrained(DISTILBERT).save_pretrained(folder / "model")
    rows = [{"text": text} for text in review_texts()]
    for day in range(DAYS):
        write_rows(folder / f"2026-03-0{day + 1}.jsonl", rows[day * ROWS_A_DAY :][:ROWS_A_DAY])
    options = "--explainer=gradcam --explainer=attcat --games=10 --precision=fp32 --shard-size=5 --workers=2".split()  # noqa: SIM905
    options += ["--trials=200", "--judge=none"]
    options += [f"--model={folder}/model", "--from=2026-03-01", f"--to=2026-03-0{DAYS}"]
    return [str(SALIENCY), "backfill", f"{folder}/{{date}}.jsonl", *options]


def tables(store: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in store.glob("[cr]*/**/*.parquet")}


def compare(store: Path, clean: Path) -> tuple[int, float]:
    """The number of rows, whose keys are equal, and the largest difference between their values."""
    row_count, worst = 0, 0.0
    for query in QUERIES:
        ours, theirs = (connect(each).execute(f"{query} order by all").fetchall() for each in (store, clean))
        assert [row[:-1] for row in ours] == [row[:-1] for row in theirs], f"rows are lost or doubled: {query}"
        worst = max(worst, np.abs(np.subtract([row[-1] for row in ours], [row[-1] for row in theirs])).max())
        row_count += len(ours)
    return row_count, worst


def strike(driver: psutil.Popen, store: Path, draw: random.Random) -> str | None:
    """Waits for some new files, or at times for none, and then for a part of a second. Returns whom it killed."""
    goal = len(tables(store)) + (0 if draw.random() < 0.1 else draw.randint(1, 30))
    time.sleep(draw.uniform(0, 10) if goal == len(tables(store)) else 0)
    while len(tables(store)) < goal and driver.poll() is None:
        time.sleep(0.01)
    time.sleep(draw.uniform(0, 0.3))
    with suppress(psutil.NoSuchProcess):
        family = driver.children(recursive=True) if driver.poll() is None else []
        actors = [each for each in family if is_alive(each) and each.name().startswith("ray::Actor")]
        if actors and draw.random() < 0.5:
            draw.choice(actors).kill()
            return "actor"
        if driver.poll() is None:
            driver.kill()
            driver.wait()
            deadline = time.monotonic() + 60
            while any(map(is_alive, family)):
                assert time.monotonic() < deadline, "a killed driver has left processes"
                time.sleep(0.1)
            return "driver"
    return None


def soak(command: list[str], folder: Path, kill_count: int, draw: random.Random) -> None:
    kills, results, log = Counter[str](), [], (folder / "log").open("w")
    clean = subprocess.run([*command, f"--store={folder}/clean"], stdout=log, stderr=log, check=False)
    assert clean.returncode == 0, (folder / "log").read_text()[-2000:]
    while kills.total() < kill_count:
        store, driver, finished = folder / f"store-{len(results)}", None, dict[Path, int]()
        while driver is None or driver.poll() != 0:
            if driver is None or driver.returncode == -9:
                driver = psutil.Popen([*command, f"--store={store}"], stdout=log, stderr=log)
            assert driver.returncode is None, (folder / "log").read_text()[-2000:]
            if kills.total() == kill_count:
                driver.wait()
            elif victim := strike(driver, store, draw):
                kills[victim] += 1
                print(f"Kill {kills.total()}: the {victim}, at {len(tables(store))} files", file=sys.stderr)
            earlier, finished = finished, tables(store)
            assert earlier.items() <= finished.items(), "a finished file was written again"
            if (store / "views.sql").exists():
                shown = connect(store).execute("select count(*) from documents group by run_id").fetchall()
                assert set(shown) <= {(ROWS_A_DAY,)}, "a query saw a part of a run"
        results.append(compare(store, folder / "clean"))
    print(
        f"{kills['driver']} drivers and {kills['actor']} actors killed in {len(results)} backfills. Each has the clean"
        f" one's {results[0][0]:,} rows, with values that differ by at most {max(worst for _, worst in results):.1g}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, prefect_api():
        soak(prepare(Path(scratch)), Path(scratch), arguments.kills, random.Random(arguments.seed))


if __name__ == "__main__":
    main()
