"""Crash the commands at every write, and in random histories, and hold the store against a simple model."""

import argparse
import io
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import cache, partial
from multiprocessing import get_context

from benchmarks.crashes.cases import CASES
from benchmarks.crashes.checks import Violation
from benchmarks.crashes.histories import live
from benchmarks.crashes.machine import intercepted
from benchmarks.crashes.product import in_this_process, save_model
from benchmarks.crashes.sweeps import sweep
from benchmarks.crashes.world import Tally, World
from saliency_ops.tasks.runtime.processes import environment

_OPEN = ExitStack()


class Simulation:
    def __init__(self) -> None:
        self.tally = Tally()
        self.failures: list[str] = []

    def sweep(self, name: str, has_ids: bool) -> None:
        for world, history in sweep(name, has_ids):
            if not self._follow(world, history, f"--sweep {name}"):
                return

    def seed(self, seed: int) -> World:
        world = World.new(seed % 2 == 0, draw := random.Random(seed))
        self._follow(world, partial(live, world, draw), f"--seed {seed}")
        return world

    def _follow(self, world: World, history: Callable[[], None], option: str) -> bool:
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                history()
        except Violation as violation:
            self.failures.append(f"{option} fails: {violation}")
            print(*world.machine.trace, self.failures[-1], "", sep="\n", flush=True)
            return False
        finally:
            self.tally.add(world.tally)
        return True


@contextmanager
def simulation() -> Iterator[Simulation]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), in_this_process():
        save_model()
        with intercepted():
            yield Simulation()


@cache
def _own_simulation() -> Simulation:
    """It lasts as long as its process."""
    return _OPEN.enter_context(simulation())


def _perform(task: str | int) -> tuple[str | int, Tally, list[str]]:
    """A sweep or a seed. Every other one of each has no --id."""
    run = _own_simulation()
    run.tally, run.failures = Tally(), []
    if isinstance(task, str):
        run.sweep(task, has_ids=list(CASES).index(task) % 2 == 0)
    else:
        run.seed(task)
    return task, run.tally, run.failures


def _summary(tally: Tally) -> str:
    def listed(counts: Counter[str]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())) or "none"

    return (
        f"{tally.crashes.total():,} crashes ({listed(Counter(name for name, _ in tally.crashes.elements()))}) at"
        f" {len({kind for _, kind in tally.crashes})} kinds of write point, in {tally.commands.total():,} commands with"
        f" {tally.switch_count:,} switches. Failed beside an erasure or damage: {listed(tally.refusals)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=28, help="the seeds from 0, beside all the sweeps")
    parser.add_argument("--sweep", nargs="+", choices=CASES, default=[], metavar="NAME", help="only these sweeps")
    parser.add_argument("--seed", nargs="+", type=int, default=[], help="only these histories")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    arguments = parser.parse_args()
    tasks = [*arguments.sweep, *arguments.seed] or [*CASES, *range(arguments.histories)]
    total, failures = Tally(), list[str]()
    with (
        tempfile.TemporaryDirectory() as scratch,
        environment({"TMPDIR": scratch, "PYTHONHASHSEED": "0"}),  # the order of a set can be that of some writes
        ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as processes,
    ):
        for done in as_completed([processes.submit(_perform, task) for task in tasks]):
            task, tally, found = done.result()
            total.add(tally)
            failures += found
            print(f"{task}: {_summary(tally)}", file=sys.stderr)
    print(_summary(total), *failures or ["Nothing was lost, doubled or brought back."], sep="\n")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
