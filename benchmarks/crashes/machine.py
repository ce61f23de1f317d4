"""Commands as threads of which only one runs at a time. They crash, or hand the baton on, at the store's operations."""

import os
import random
import re
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from unittest.mock import patch

from saliency_ops.tasks.store import attempts, paths
from saliency_ops.tasks.store.backends import Folder

BEFORE, MIDWAY, AFTER = "before", "midway", "after"  # midway, a write has left its temporary file
_MOST_OPERATIONS = 50_000  # a command that needs more is going round in circles
_own = threading.local()
_pids = count(1 << 23)  # above any real one


class Crash(BaseException):
    """Raised at every operation of a command that has crashed, so that even its `finally` blocks write nothing."""


@dataclass(frozen=True)
class Point:
    """A write or a delete."""

    verb: str
    path: str

    @property
    def commits(self) -> bool:
        """Whether it can change what other commands and queries find."""
        is_removal = self.verb == "delete" and self.path.endswith(".parquet")
        return is_removal or bool(re.search(r"^(manifests|log|erasing)/|/labels/|\.rewrites/", self.path))

    def __str__(self) -> str:
        """Its kind: the path without its hashes, numbers and dates."""
        return f"{self.verb} {re.sub(r'[0-9a-f]{16,}(_[0-9]+)?|[0-9]{6}(?:[0-9T]+Z)?', '*', self.path)}"


@dataclass(eq=False)
class Process:
    name: str
    body: Callable[[], object]
    crashes_at: Callable[[Point], str | None] = lambda _: None
    yields_at: Callable[[Point | None], bool] = lambda _: False  # None stands for a read
    loses_answer: Callable[[], bool] = lambda: False  # a cloud's client then writes again, and hears that it lost
    is_remote: bool = False  # if it crashes, its records look alive until `Machine.bury`
    restarts: int = 0  # how often it is started again at once, as by a supervisor
    pid: int = field(default_factory=lambda: next(_pids))
    crashes: list[Point] = field(default_factory=list)
    is_dead: bool = False
    error: Exception | None = None
    baton: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))
    operations: Iterator[int] = field(default_factory=count)


class Machine:
    def __init__(self, draw: random.Random) -> None:
        self.trace: list[str] = []
        self.switch_count = 0
        self._draw, self._idle = draw, threading.Semaphore(0)
        self._running: list[Process] = []
        self._ghosts: set[int] = set()

    def run(self, processes: Iterable[Process]) -> None:
        """Until each has ended or crashed. The first one starts."""
        self._running = list(processes)
        for process in self._running:
            threading.Thread(target=self._live, args=[process], daemon=True).start()
        with patch("psutil.pid_exists", self._pid_exists):
            self._running[0].baton.release()
            self._idle.acquire()

    def bury(self) -> None:
        """The silence of the commands that crashed on other hosts has lasted long enough."""
        self._ghosts.clear()

    def pause(self, process: Process, point: Point | None = None, must_yield: bool = False) -> None:
        if process.is_dead:
            raise Crash
        assert next(process.operations) < _MOST_OPERATIONS, "it never ends"
        others = [each for each in self._running if each is not process]
        if others and (must_yield or process.yields_at(point)):
            self.switch_count += 1
            self._draw.choice(others).baton.release()
            process.baton.acquire()

    def change(self, process: Process, point: Point, make: Callable[[], Any], begin: Callable[[], object]) -> Any:
        self.pause(process, point)
        if (moment := process.crashes_at(point)) in (None, AFTER):
            result = make()
            self.trace.append(f"    {process.name}: {point.verb} {point.path}")
            if moment is None:
                return result and not process.loses_answer()
        elif moment == MIDWAY:
            begin()
        process.is_dead = True
        process.crashes.append(point)
        self.trace.append(f"  {process.name} CRASHES {moment} {point.verb} {point.path}")
        raise Crash

    def _pid_exists(self, pid: int) -> bool:
        return pid in self._ghosts or any(each.pid == pid for each in self._running)

    def _live(self, process: Process) -> None:
        _own.machine, _own.process = self, process
        process.baton.acquire()
        self._start(process)
        while process.is_dead and len(process.crashes) <= process.restarts:
            process.is_dead, process.pid = False, next(_pids)
            self._start(process)
        self._running.remove(process)
        (self._draw.choice(self._running).baton if self._running else self._idle).release()

    def _start(self, process: Process) -> None:
        self.trace.append(f"  {process.name} starts")
        try:
            process.body()
            self.trace.append(f"  {process.name} ends")
        except Crash:
            self._ghosts.update([process.pid] if process.is_remote else [])
        except Exception as error:
            process.error = error
            self.trace.append(f"  {process.name} fails: {''.join(traceback.format_exception(error, limit=-8))}")


def pause(point: Point | None = None) -> None:
    """A moment at which the calling command may lose the baton."""
    if process := getattr(_own, "process", None):
        _own.machine.pause(process, point)


@contextmanager
def intercepted() -> Iterator[None]:
    """Every store on disk answers to the machine of the thread that calls it."""
    real_write, real_delete, real_list, real_sleep = Folder.write, Folder.delete, Folder.list, time.sleep
    real_init, real_submit = attempts.Recorder.__init__, ThreadPoolExecutor.submit

    def changing(point: Point, make: Callable[[], Any], begin: Callable[[], object] = lambda: None) -> Any:
        return _own.machine.change(_own.process, point, make, begin) if hasattr(_own, "process") else make()

    def write(folder: Folder, path: str, data: bytes, replace: bool) -> bool:
        def make(name: str = path) -> bool:
            if is_written := real_write(folder, name, data, replace):
                # The kernel's own stamps move in ticks, and would put events in another order from run to run.
                os.utime(folder.root / name, ns=(now := time.time_ns(), now))
            return is_written

        if not replace and (folder.root / path).exists():
            pause(Point("write", path))
            if (folder.root / path).exists():
                return False
        temporary = paths.temporary(path.rpartition("/")[0] or ".")
        return bool(changing(Point("write", path), make, lambda: make(temporary)))

    def delete(folder: Folder, names: Iterable[str]) -> None:
        for name in names:
            changing(Point("delete", name), lambda name=name: real_delete(folder, [name]))

    def listing(folder: Folder, name: str) -> dict[str, Any]:
        """The oldest first, since some names are random."""
        pause()
        return dict(sorted(real_list(folder, name).items(), key=lambda item: item[1].st_mtime))

    def after_a_pause(real: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: pause() or real(*arguments)

    def sleep(seconds: float) -> None:
        if not hasattr(_own, "process"):
            return real_sleep(seconds)
        _own.machine.bury()
        return _own.machine.pause(_own.process, must_yield=True)

    def init(recorder: attempts.Recorder, *arguments: Any) -> None:
        real_init(recorder, *arguments)
        recorder.attempt.pid = _own.process.pid

    def submit(threads: ThreadPoolExecutor, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """On the command's own thread, so that the seed alone orders the operations."""
        if not hasattr(_own, "process"):
            return real_submit(threads, function, *arguments, **options)
        future = Future[Any]()
        try:
            future.set_result(function(*arguments, **options))
        except Exception as error:
            future.set_exception(error)
        return future

    with ExitStack() as stack:
        reads = {name: after_a_pause(getattr(Folder, name)) for name in ("has", "open")}
        stack.enter_context(patch.multiple(Folder, write=write, delete=delete, list=listing, **reads))
        stack.enter_context(patch.object(Folder, "file_mode", lambda _: 0o666))  # which would pause within a write
        stack.enter_context(patch.multiple(attempts.Recorder, __init__=init, beat=lambda *_: None))
        stack.enter_context(patch.object(ThreadPoolExecutor, "submit", submit))
        stack.enter_context(patch("time.sleep", sleep))
        stack.enter_context(patch("os.fsync", lambda _: None))
        yield
