"""The pool: Ray actors on this machine or on a cluster, or this process itself."""

import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from itertools import count
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from saliency_ops.basics.errors import RowError
from saliency_ops.tasks.pool.cluster import check_connected_to, embedded_ray, is_connected, joined_ray
from saliency_ops.tasks.pool.jobs import Ending, Fault, Job, Steps, Usage, Watcher, retried
from saliency_ops.tasks.pool.nodes import Shape
from saliency_ops.tasks.pool.orders import follow
from saliency_ops.tasks.runtime import waiting
from saliency_ops.tasks.runtime.processes import environment
from saliency_ops.tasks.runtime.terminal import progress
from saliency_ops.tasks.settings import Working

if TYPE_CHECKING:
    from saliency_ops.tasks.pool.crew import Crew

RANK = ContextVar("rank", default=0)  # where threads share a pool, the jobs of the lowest go first
_HEAVY_THREADS = 2

# None as the first job starts, and then each job's index and its last ending.
Reports = Iterator[tuple[int, Ending] | None]


class Pool(ExitStack):
    """Workers built as `worker(setup)`, where `worker` is a dotted name, and kept for as long as the setup is equal.

    It joins a cluster at once, but starts nothing until its first job or `warm_up`.
    """

    def __init__(self, worker: str, settings: Working, gpu_count: int = 0) -> None:
        super().__init__()
        self._worker, self._settings, self._gpu_count = worker, settings, gpu_count
        self._setups: list[tuple[object, bytes]] = []
        self._local: Any = None
        self._local_setup: bytes | None = None
        self._local_seconds, self._loaded_at = 0.0, 0.0
        self._crew: Crew | None = None
        self._lock, self._calls = threading.Lock(), count()
        self.driver = threading.Semaphore(_HEAVY_THREADS)  # held for heavy work in this process, to bound its memory
        if settings.address and is_connected():
            check_connected_to(settings.address)
            self.callback(self._disband)  # the connection stays, and so would its actors
        elif settings.address:
            with waiting("Joining the cluster"):
                self.enter_context(joined_ray(settings.address))
        self.shape = Shape.on_the_cluster(settings) if settings.address else Shape.on_this_machine(settings, gpu_count)

    @property
    def has_ray(self) -> bool:
        """Only then may other threads use the pool. Ray's processes would end with the thread that started them."""
        return self.shape.is_elastic or self._crew is not None

    @property
    def has_several_workers(self) -> bool:
        """Which any thread may use."""
        return self.has_ray and self.is_parallel

    @property
    def has_workers(self) -> bool:
        """Or they are starting. If not, a job would wake them."""
        return self._crew is not None

    @property
    def is_parallel(self) -> bool:
        """Whether it may have several workers, started or not."""
        return self._settings.workers != 0 and self.shape.size != 1

    @property
    def is_short_of_work(self) -> bool:
        return self._crew is None or self._crew.is_short_of_work

    @property
    def usage(self) -> Usage:
        """Since the pool began."""
        if self._crew:
            return self._crew.usage
        return Usage(time.monotonic() - self._loaded_at if self._loaded_at else 0, self._local_seconds)

    def warm_up(self) -> None:
        """Start the actors. They go on with their imports while the caller does its own."""
        with waiting("Starting the workers"):
            self._started().warm_up()

    def load_ahead(self, setup: object) -> None:
        """Have the actors build their workers for the setup that the first jobs will most likely bring."""
        self._started().load_ahead(self._pickled(setup))

    def run(
        self,
        activity: str,
        setup: object,
        jobs: Sequence[Job],
        steps: Callable[[Job], Steps[None]] = retried,
        watcher: Watcher | None = None,
    ) -> list[Any]:
        """Returns each job's result. If the setup is None, the jobs must not use their worker, and none is built."""
        results: list[Any] = [None] * len(jobs)
        if not jobs:
            return results
        reports = (self._here if self._settings.workers == 0 else self._on_actors)(setup, list(map(steps, jobs)))
        watcher, total = watcher or Watcher(), sum(job.doc_count for job in jobs)
        with waiting(f"{activity}: waiting for a worker" if self._crew else "Starting the workers"):
            next(reports)
        watcher.begin(total)
        with progress(activity, total) as advance:
            for index, ending in filter(None, reports):
                results[index] = ending.result
                advance(jobs[index].doc_count)
                watcher.finish(jobs[index], ending)
        return results

    def stop(self) -> None:
        """Other threads that wait for their jobs are sent `Stopped`."""
        if self._crew:
            self._crew.stop()

    def _pickled(self, setup: object) -> bytes:
        """Equal setups may pickle differently, so the first one's bytes stand for all."""
        with self._lock:
            if all(known != setup for known, _ in self._setups):
                self._setups.append((setup, pickle.dumps(setup)))
            return next(pickled for known, pickled in self._setups if known == setup)

    def _here(self, setup: object, pieces: list[Steps[None]]) -> Reports:
        if setup is not None and self._pickled(setup) != self._local_setup:
            self._local = self._local_setup = None  # so that two models are never in memory at once
            # Here torch has seen the GPUs already, so only the worker's own choice of device can leave them out.
            with environment({"SALIENCY_GPU_SHARE": "0"} if self._settings.gpus_per_worker == 0 else {}):
                self._local, self._local_setup = resolve_name(self._worker)(setup), self._pickled(setup)
        self._loaded_at = self._loaded_at or time.monotonic()
        yield None
        for index, steps in enumerate(pieces):
            ending = self._finish_here(steps)
            self._local_seconds += ending.seconds
            yield index, ending

    def _finish_here(self, steps: Steps[None]) -> Ending:
        """Only a row that the model refuses is a fault to work around. Any other error is raised as it is."""
        start, result, fault = time.monotonic(), None, None
        while True:
            try:
                job = steps.send(fault)
            except StopIteration:
                return Ending(result, time.monotonic() - start, fault)
            try:
                result, fault = job.perform(self._local), None
            except RowError as error:
                result, fault = None, Fault(str(error).removesuffix("."), may_be_a_document=True)

    def _on_actors(self, setup: object, pieces: list[Steps[None]]) -> Reports:
        pickled = None if setup is None else self._pickled(setup)
        yield from follow(self._started().give, pieces, pickled, (RANK.get(), next(self._calls)))

    def _disband(self) -> None:
        if self._crew:
            self._crew.disband()

    def _started(self) -> "Crew":
        with self._lock:
            if self._crew is None:
                if not self.shape.is_elastic:
                    self.enter_context(embedded_ray(self.shape.size or 1, self._gpu_count))
                from saliency_ops.tasks.pool.crew import Crew

                self._crew = Crew(self._worker, self.shape, self._settings.timeout)
                self.callback(self.stop)
            return self._crew
