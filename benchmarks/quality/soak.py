"""Kill a backfill's driver or one of its actors at random moments, run it again, and compare it with a clean one.

Whenever a backfill gets to its end it is compared, and the next begins on a new store. Starting Ray costs ten times as
much as the work between two kills, so most drivers are their own worker, and all are forked with their imports done.
"""

import argparse
import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common.data import review_texts, write_rows
from benchmarks.common.tiny import tiny_model
from saliency_ops import connect
from saliency_ops.flows import cli
from saliency_ops.flows.embedded import prefect_api
from saliency_ops.tasks.runtime.janitor import is_alive

DAYS, FILES_A_DAY, ROWS_A_FILE = 2, 5, 10
VIEWS = (
    *("documents", "predictions", "token_scores", "word_scores", "sentence_scores", "class_tokens", "class_words"),
    *("game_steps", "game_curves", "metric_results", "metrics", "interventions", "shortcuts", "identity_swaps"),
)
_SHARE_OF_ALL, _SHARE_ON_RAY = 0.15, 0.8  # the kills that are of actors: of all, and of those while there are any
_MOST_FILES_BETWEEN_KILLS = 10
_SLOW_START = "timed out during startup"  # on a busy machine
_IMPORTS = [
    *("saliency_ops.flows.backfill", "saliency_ops.tasks.audit.worker", "saliency_ops.tasks.audit.resolve"),
    *("prefect.main", "transformers.models.distilbert.modeling_distilbert"),
]
_processes = threading.Lock()  # starting one also asks all the others for their status, which is sent only once
Rows = tuple[list[str], list[float]]  # each row's other columns, and all the rows' numbers


def prepare(folder: Path) -> list[str]:
    """A small random model, so that the time goes into the machinery. Returns the command's arguments."""
    tiny_model(folder / "model")
    rows = [{"text": text} for text in review_texts()]
    for number in range(DAYS * FILES_A_DAY):
        day, file = divmod(number, FILES_A_DAY)
        write_rows(folder / f"2026-03-0{day + 1}-{file}.jsonl", rows[number * ROWS_A_FILE :][:ROWS_A_FILE])
    options = "--explainer=gradcam --explainer=attcat --games=10 --precision=fp32 --shard-size=5".split()  # noqa: SIM905
    options += ["--trials=200", "--judge=none", "--idf=corpus", "--no-report"]
    options += [f"--model={folder}/model", "--from=2026-03-01", f"--to=2026-03-0{DAYS}"]
    return ["backfill", f"{folder}/{{date}}-*.jsonl", *options]


def drive(arguments: list[str], log: Path) -> None:
    assert "ray" not in sys.modules  # it reads the settings that keep it on loopback as it is imported
    with log.open("w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    sys.exit(cli.main(arguments))


def start(arguments: list[str], store: Path, worker_count: int) -> BaseProcess:
    (context := multiprocessing.get_context("forkserver")).set_forkserver_preload(_IMPORTS)
    arguments = [*arguments, f"--store={store}", f"--workers={worker_count}"]
    with _processes:
        (driver := context.Process(target=drive, args=[arguments, store.with_suffix(".log")])).start()
    return driver


def tables(store: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in store.glob("[cr]*/**/*.parquet")}


def read_views(store: Path) -> dict[str, Rows]:
    found = {}
    with connect(store) as views:
        for view in VIEWS:
            rows = []
            for row in views.execute(f"select * from {view}").fetchall():
                cells = [each for cell in row for each in (cell if isinstance(cell, list) else [cell])]
                others = repr([float if isinstance(each, float) else each for each in cells])
                rows.append((others, [each for each in cells if isinstance(each, float)]))
            rows.sort()
            found[view] = [others for others, _ in rows], [number for _, own in rows for number in own]
    return found


def difference(store: Path, clean: dict[str, Rows]) -> float:
    """The largest between two numbers. All the other columns must be equal."""
    worst = 0.0
    for view, (others, numbers) in read_views(store).items():
        assert others == clean[view][0], f"rows are lost or doubled in {view}: {[*{*others} ^ {*clean[view][0]}][:4]}"
        worst = max(worst, np.abs(np.subtract(numbers, clean[view][1])).max(initial=0))
    return worst


def await_a_moment(driver: BaseProcess, store: Path, draw: random.Random) -> None:
    """Some new files, or at times none, and then a part of a second."""
    new = 0 if draw.random() < 0.1 else draw.randint(1, _MOST_FILES_BETWEEN_KILLS)
    goal = len(tables(store)) + new
    time.sleep(0 if new else draw.uniform(0, 5))
    while len(tables(store)) < goal and status(driver) is None:
        time.sleep(0.3)
    time.sleep(draw.uniform(0, 0.3))


def status(driver: BaseProcess) -> int | None:
    with _processes:
        return driver.exitcode


def strike(driver: BaseProcess, draw: random.Random) -> str | None:
    """Returns whom it killed."""
    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(driver.pid).children(recursive=True) if status(driver) is None else []
        actors = [each for each in family if is_alive(each) and each.name().startswith("ray::Actor")]
        if actors and draw.random() < _SHARE_ON_RAY:
            draw.choice(actors).kill()
            return "actors"
        if status(driver) is None:
            driver.kill()
            deadline = time.monotonic() + 60
            while status(driver) is None or any(map(is_alive, family)):
                assert time.monotonic() < deadline, "a killed driver has left processes"
                time.sleep(0.1)
            return None if status(driver) != -9 else "drivers with actors" if actors else "drivers without"
    return None


class Soak:
    def __init__(self, arguments: list[str], folder: Path, kill_count: int) -> None:
        self._arguments, self._folder, self._kill_count = arguments, folder, kill_count
        self.kills: list[str] = []
        self.differences: list[float] = []

    def undisturbed(self) -> dict[str, Rows]:
        self._backfill(store := self._folder / "clean", None)
        return read_views(store)

    def disturbed(self, seed: str, clean: Future[dict[str, Rows]], may_use_ray: bool) -> None:
        draw = random.Random(seed)
        while len(self.kills) < self._kill_count:
            self._backfill(store := self._folder / f"store-{draw.getrandbits(32)}", draw, may_use_ray)
            self.differences.append(worst := difference(store, clean.result()))
            print(f"A backfill has ended, and differs by at most {worst:.1g}", file=sys.stderr)

    def _backfill(self, store: Path, draw: random.Random | None, may_use_ray: bool = False) -> None:
        driver, finished = None, dict[Path, int]()
        while driver is None or status(driver) != 0:
            is_hunted = draw is not None and len(self.kills) < self._kill_count
            code = status(driver) if driver else -9
            if is_slow := code == 1 and _SLOW_START in store.with_suffix(".log").read_text():
                print("Ray did not start in its 30 seconds, so the command is given again", file=sys.stderr)
            if code == -9 or is_slow:
                lacks_actors = self.kills.count("actors") < _SHARE_OF_ALL * len(self.kills)
                is_on_ray = may_use_ray and is_hunted and lacks_actors and not is_slow
                driver = start(self._arguments, store, 2 if is_on_ray else 0)
            else:
                assert code in (None, 0), store.with_suffix(".log").read_text()[-3000:]
            if not is_hunted:
                time.sleep(1)
                continue
            await_a_moment(driver, store, draw)
            if victim := strike(driver, draw):
                self.kills.append(victim)
                print(f"Kill {len(self.kills)}: one of the {victim}, at {len(tables(store))} files", file=sys.stderr)
            earlier, finished = finished, tables(store)
            assert earlier.items() <= finished.items(), "a finished file was written again"
            if (store / "views.sql").exists():
                shown = connect(store).execute("select count(*) from documents group by run_id").fetchall()
                assert set(shown) <= {(FILES_A_DAY * ROWS_A_FILE,)}, "a query saw a part of a run"
        assert finished.items() <= tables(store).items(), "a finished file was written again"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="at least so many")
    parser.add_argument("--jobs", type=int, default=2, help="backfills at once; only the first uses Ray")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, prefect_api(), ThreadPoolExecutor(arguments.jobs + 1) as threads:
        soak = Soak(prepare(Path(scratch)), Path(scratch), arguments.kills)
        clean = threads.submit(soak.undisturbed)
        jobs = [
            threads.submit(soak.disturbed, f"{arguments.seed} {job}", clean, job == 0) for job in range(arguments.jobs)
        ]
        for error in filter(None, map(Future.exception, as_completed(jobs))):
            traceback.print_exception(error)
    kills = ", ".join(f"{count} {name}" for name, count in Counter(soak.kills).items())
    if any(job.exception() for job in jobs):
        sys.exit(f"Killed {kills}, and a backfill failed.")
    print(
        f"Killed in {len(soak.differences)} backfills: {kills}. Each has the clean one's"
        f" {sum(len(others) for others, _ in clean.result().values()):,} rows in {len(VIEWS)} views, with numbers that"
        f" differ by at most {max(soak.differences):.1g}."
    )


if __name__ == "__main__":
    main()
