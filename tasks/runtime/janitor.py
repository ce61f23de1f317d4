"""A temporary folder, and the processes that use it, which go when their owner does, even if it is killed.

A small process of its own does the cleaning when the pipe from its owner closes.
"""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from saliency_ops.tasks.runtime.processes import uninterrupted

_SECONDS_TO_DIE = 5
_SECONDS_BETWEEN_LOOKS = 0.5


@dataclass(frozen=True)
class Scratch:
    folder: Path
    _pipe: IO[bytes]

    def adopt(self, processes: Iterable[psutil.Process]) -> None:
        self._pipe.write("".join(f"{process.pid}\n" for process in processes).encode())


@contextmanager
def scratch_folder(prefix: str, parent: str | None = None) -> Iterator[Scratch]:
    folder = tempfile.mkdtemp(prefix=prefix, dir=parent)
    command = [sys.executable, "-P", "-m", __name__, folder]
    # In a session of its own, so that no signal to the owner's terminal or group reaches it.
    janitor = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, start_new_session=True)
    assert janitor.stdin
    try:
        yield Scratch(Path(folder), janitor.stdin)
    finally:
        with uninterrupted():
            janitor.communicate()


@contextmanager
def children_adopted() -> Iterator[None]:
    """For the processes that a library starts meanwhile. Not for their own children, which may be janitors."""
    with scratch_folder("saliency-") as scratch:
        stop, known = threading.Event(), set(psutil.Process().children())

        def watch() -> None:
            while not stop.wait(_SECONDS_BETWEEN_LOOKS):
                with suppress(psutil.Error):
                    children = set(psutil.Process().children())
                    scratch.adopt(children - known)
                    known.update(children)

        (thread := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _clean(folder: str) -> None:
    adopted = set()
    for line in sys.stdin:
        with suppress(psutil.NoSuchProcess):
            adopted.add(psutil.Process(int(line)))  # it notes the start time, so a reused id is never mistaken for it
    for process in adopted:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while any(map(is_alive, adopted)) and time.monotonic() < deadline:
        time.sleep(0.02)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean(sys.argv[1])
