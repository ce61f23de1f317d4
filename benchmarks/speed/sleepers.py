"""Workers without a model. For each job they sleep, and then copy its files from a store that has them already."""

import os
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from saliency_ops.tasks.audit.stage import StageJob
from saliency_ops.tasks.pool.jobs import Job


class Sleeper:
    def __init__(self, setup: object) -> None:
        self.progress = 0


@dataclass(frozen=True)
class SleepingJob(StageJob):
    """It has all the fields of the real job, so sending it costs the driver as much."""

    source: Path
    seconds: float

    def perform(self, worker: object) -> None:
        time.sleep(self.seconds)
        for output in self.outputs:
            self.run.store.publish_bytes(output.path, (self.source / output.path).read_bytes())


@dataclass(frozen=True)
class Meeting(Job):
    """It ends once every worker has one, and so all have started."""

    folder: Path
    worker_count: int

    def perform(self, worker: object) -> None:
        import_module("saliency_ops.tasks.audit.stages")
        (self.folder / f"{os.getpid()}.present").touch()
        while len(list(self.folder.glob("*.present"))) < self.worker_count:
            time.sleep(1)
