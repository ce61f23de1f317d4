"""A worker that fails on demand, for the pool's tests."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from saliency_ops.tasks.pool.jobs import Job


@dataclass(frozen=True)
class Call(Job):
    method: str
    arguments: tuple = ()

    def perform(self, worker):
        getattr(worker, self.method)(*self.arguments)


@dataclass(frozen=True)
class Chore(Job):
    """It needs no worker. Its first attempt freezes its process, and its second takes its time."""

    log: Path
    seconds: float

    def perform(self, worker):
        with self.log.open("a") as file:
            print(os.getpid(), file=file)
        if len(self.log.read_text().split()) == 1:
            os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(self.seconds)


@dataclass(frozen=True)
class Fetch(Job):
    """The first node to try one is cut off from the store, and fails them all at once. The others take their time."""

    folder: Path

    def perform(self, worker):
        import ray

        node = ray.get_runtime_context().get_node_id()
        with (self.folder / "nodes").open("a") as file:
            print(node, file=file)
        if (self.folder / "nodes").read_text().split()[0] != node:
            return time.sleep(0.5)
        while len(set((self.folder / "nodes").read_text().split())) < 2:
            time.sleep(0.1)  # until the other node has a worker too
        raise ConnectionError("the store is out of reach")


class Flaky:
    def __init__(self, folder):
        self.folder = folder
        with (folder / "loads").open("a") as file:
            print(os.getpid(), file=file)
        self.gpu_share = os.environ.get("SALIENCY_GPU_SHARE")

    def work(self, name, failures, how):
        log = self.folder / name
        with log.open("a") as file:
            print(os.getpid(), os.environ["HOME"], file=file)
        while (
            how == "meet" and len({pid for each in self.folder.glob("?") for pid in each.read_text().split()[:1]}) < 2
        ):
            self.progress = time.monotonic_ns()
            time.sleep(0.1)  # or the worker that starts first would do every job
        if len(log.read_text().splitlines()) <= failures:
            if how == "die":
                os._exit(1)
            if how == "hang":
                time.sleep(3600)
            raise ValueError("no luck")

    def note_gpu_share(self):
        (self.folder / "share").write_text(str(self.gpu_share))

    def note_priority(self):
        (self.folder / "priority").write_text(str(os.nice(0)))

    def plod(self, name, seconds):
        (self.folder / name).open("a").write("started\n")
        for self.progress in range(10 * seconds):
            time.sleep(0.1)
