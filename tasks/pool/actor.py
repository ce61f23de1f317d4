"""The Ray actor that holds a worker."""

import os
import pickle
import time
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from saliency_ops.tasks.pool.jobs import Ending, Job
from saliency_ops.tasks.runtime import turn_off_telemetry
from saliency_ops.tasks.runtime.processes import uncollected

PULSE = "pulse"  # the concurrency group that answers while a job runs


class Actor:
    """Sets its environment before it imports the worker, since torch reads its thread count only once."""

    def __init__(self, variables: dict[str, str]) -> None:
        turn_off_telemetry()
        os.environ.update(variables)
        self._worker: Any = None
        self._setup: bytes | None = None

    def node(self) -> str:
        import ray

        return str(ray.get_runtime_context().get_node_id())

    def warm_up(self, worker: str, setup: bytes | None = None) -> None:
        with suppress(Exception):  # `load` will meet the same error, and report it
            with uncollected():
                resolve_name(worker)
            if setup:
                self.load(worker, setup)

    def load(self, worker: str, setup: bytes) -> None:
        if setup != self._setup:
            self._worker = self._setup = None  # so that two models are never in memory at once
            self._worker, self._setup = resolve_name(worker)(pickle.loads(setup)), setup

    def call(self, job: Job) -> Ending:
        start = time.monotonic()
        return Ending(job.perform(self._worker), time.monotonic() - start)

    def pulse(self) -> int:
        """A number that changes as long as the worker gets on."""
        return int(getattr(self._worker, "progress", 0))
