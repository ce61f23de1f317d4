"""The CPU time and peak memory of a command and of its stages, without its start-up. It needs Linux."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from saliency_ops.flows import cli
from saliency_ops.tasks.store import Store, connect, create_store

WHOLE = ""  # in the place of a stage's name


@dataclass
class Cost:
    seconds: float = 0
    megabytes: float = 0


Costs = dict[str, Cost]


@contextmanager
def warm_process(modules: Sequence[str]) -> Iterator[Callable[[Sequence[str], Path], Costs]]:
    """Gives the call that runs `saliency` with arguments and a log, in a fork of a process that has these imports."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(_import, modules).result()
        yield lambda arguments, log: process.submit(_in_a_fork, arguments, log).result()


def _import(modules: Sequence[str]) -> None:
    for name in modules:
        import_module(name)
    with tempfile.TemporaryDirectory() as folder:  # a process defines the views once, whatever the store
        create_store(Store.at(folder))
        for _ in range(2):
            connect(folder).close()


def _in_a_fork(arguments: Sequence[str], log: Path) -> Costs:
    receiver, sender = Pipe(duplex=False)
    child = get_context("fork").Process(target=_run, args=(arguments, log, sender))
    child.start()
    sender.close()
    with suppress(EOFError):
        status, costs = receiver.recv()
        child.join()
        if status in (0, 3):  # the second is an alert
            return costs
    raise RuntimeError(f"saliency {' '.join(arguments)} failed:\n{log.read_text()[-3000:]}")


def _run(arguments: Sequence[str], log: Path, sender: Connection) -> None:
    with log.open("w") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    meter = _Meter()
    if prefect := sys.modules.get("prefect"):  # each stage is one of its tasks
        call = prefect.Task.__call__

        def metered(task: Any, *given: Any, **options: Any) -> Any:
            with meter.of(task.name):
                return call(task, *given, **options)

        prefect.Task.__call__ = metered
    with meter.of(WHOLE):
        status = cli.main(arguments)
    sender.send((status, meter.costs))


class _Meter:
    def __init__(self) -> None:
        self.costs: Costs = {}
        self._running: list[Cost] = []

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        self._note_peak()
        self._running.append(cost := self.costs.setdefault(name, Cost()))
        start = time.process_time()
        yield
        cost.seconds += time.process_time() - start
        self._note_peak()
        self._running.pop()

    def _note_peak(self) -> None:
        """Since the last call."""
        (kilobytes,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
        Path("/proc/self/clear_refs").write_text("5")
        for cost in self._running:
            cost.megabytes = max(cost.megabytes, int(kilobytes) / 1024)
