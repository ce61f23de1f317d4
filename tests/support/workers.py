"""A worker that fails on demand, for the pool's tests."""

import os
import time
from dataclasses import dataclass

from saliency_ops.tasks.pool.jobs import Job


@dataclass(frozen=True)
class Call(Job):
    method: str
    arguments: tuple = ()

    def perform(self, worker):
        getattr(worker, self.method)(*self.arguments)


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
