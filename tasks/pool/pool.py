"""The pool: Ray actors on this machine or on a cluster, or this process itself."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from saliency_ops.basics.errors import RowError
from saliency_ops.tasks.pool.cluster import check_connected_to, embedded_ray, is_connected, joined_ray
from saliency_ops.tasks.pool.jobs import Fault, Job, Steps, retried
from saliency_ops.tasks.pool.nodes import Shape
from saliency_ops.tasks.runtime import waiting
from saliency_ops.tasks.runtime.processes import environment
from saliency_ops.tasks.runtime.terminal import progress
from saliency_ops.tasks.settings import Working

if TYPE_CHECKING:
    from saliency_ops.tasks.pool.crew import Crew


class Pool(ExitStack):
    """Workers built as `worker(setup)`, where `worker` is a dotted name, and kept for as long as the setup is equal.

    It joins a cluster at once, but starts nothing until its first job or `warm_up`.
    """

    def __init__(self, worker: str, settings: Working, gpu_count: int = 0) -> None:
        super().__init__()
        self._worker, self._settings, self._gpu_count = worker, settings, gpu_count
        self._setup: tuple[object, bytes] | None = None
        self._local: Any = None
        self._crew: Crew | None = None
        self.job_count = 0
        if settings.address and is_connected():
            check_connected_to(settings.address)
            self.callback(self._disband)  # the connection stays, and so would its actors
        elif settings.address:
            with waiting("Joining the cluster"):
                self.enter_context(joined_ray(settings.address))
        self.shape = Shape.on_the_cluster(settings) if settings.address else Shape.on_this_machine(settings, gpu_count)

    def warm_up(self) -> None:
        """Start the actors. They go on with their imports while the caller does its own."""
        with waiting("Starting the workers"):
            self._started().warm_up()

    def load_ahead(self, setup: object) -> None:
        """Have the actors build their workers for the setup that the first jobs will most likely bring."""
        self._started().load_ahead(self._adopt(setup))

    def run(
        self,
        activity: str,
        setup: object,
        jobs: Sequence[Job],
        steps: Callable[[Job], Steps[None]] = retried,
        watcher: Callable[[int, int], None] | None = None,
    ) -> None:
        """`watcher` is told how many documents are done, and of how many: as the first job starts, and after each."""
        if not jobs:
            return
        self.job_count += len(jobs)
        pickled, is_here = self._adopt(setup), self._settings.workers == 0
        counts = self._here(setup, jobs, steps) if is_here else self._on_actors(pickled, jobs, steps)
        total = sum(job.doc_count for job in jobs)
        watch = watcher if watcher and total else lambda *_: None
        with waiting("Starting the workers"):
            watch(done := next(counts), total)
        with progress(activity, total) as advance:
            for count in counts:
                advance(count)
                watch(done := done + count, total)

    def _adopt(self, setup: object) -> bytes:
        """Equal setups may pickle differently, so the first one's bytes stand for all."""
        if self._setup is None or self._setup[0] != setup:
            self._setup, self._local = (setup, pickle.dumps(setup)), None
        return self._setup[1]

    def _here(self, setup: object, jobs: Sequence[Job], steps: Callable[[Job], Steps[None]]) -> Iterator[int]:
        # In this process torch has seen the GPUs already, so only the worker's own choice of device can leave them out.
        with environment({"SALIENCY_GPU_SHARE": "0"} if self._settings.gpus_per_worker == 0 else {}):
            self._local = self._local or resolve_name(self._worker)(setup)
        yield 0
        for job in jobs:
            self._follow(steps(job))
            yield job.doc_count

    def _follow(self, steps: Steps[None]) -> None:
        """Only a row that the model refuses is a fault to work around. Any other error is raised as it is."""
        fault = None
        while True:
            try:
                job = steps.send(fault)
            except StopIteration:
                return
            try:
                job.perform(self._local)
                fault = None
            except RowError as error:
                fault = Fault(str(error).removesuffix("."), may_be_a_document=True)

    def _on_actors(self, setup: bytes, jobs: Sequence[Job], steps: Callable[[Job], Steps[None]]) -> Iterator[int]:
        crew = self._started()
        from saliency_ops.tasks.pool.crew import Turn

        yield from crew.work(setup, [Turn(each := steps(job), next(each), job.doc_count) for job in jobs])

    def _disband(self) -> None:
        if self._crew:
            self._crew.disband()

    def _started(self) -> "Crew":
        if not (self._crew or self.shape.is_elastic):
            self.enter_context(embedded_ray(self.shape.size or 1, self._gpu_count))
        from saliency_ops.tasks.pool.crew import Crew

        self._crew = self._crew or Crew(self._worker, self.shape, self._settings.timeout)
        return self._crew
