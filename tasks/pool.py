"""Workers that are built once and take job after job: Ray actors, or this process itself."""

import math
import os
import pickle
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from saliency_ops.errors import InputError, RunError, first_line
from saliency_ops.tasks.cluster import embedded_ray, usable_cores
from saliency_ops.tasks.terminal import notice, progress, waiting

_ATTEMPTS = 3
_CORES_PER_WORKER = 4  # not one each, since every worker holds its own copy of the model


@dataclass(frozen=True)
class Job:
    """A call on a worker. It publishes its own results, so running it twice does no harm."""

    name: str
    method: str
    arguments: tuple[Any, ...]
    doc_count: int = 0  # 0 where it is not known
    attempt: int = 1


def default_worker_count(gpu_count: int) -> int:
    return gpu_count or max(1, usable_cores() // _CORES_PER_WORKER)


class Pool(ExitStack):
    """`size` workers, each built as `worker(setup)`, where `worker` is a dotted name. Starts with its first job.

    It waits on futures, since `ray.get` and `ray.wait` swallow the exception that Prefect raises on SIGTERM.
    """

    def __init__(self, worker: str, setup: object, size: int, gpu_count: int = 0) -> None:
        super().__init__()
        self._worker, self._setup, self._size, self._gpu_count = worker, setup, size, gpu_count
        self._local: Any = None
        self._actors: list[Any] = []
        self._home = str(Path.home())

    @property
    def has_started(self) -> bool:
        return bool(self._local or self._actors)

    def run(self, activity: str, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        if not self.has_started:
            with waiting("Starting the workers"):
                self._start()
        with progress(activity, sum(job.doc_count for job in jobs)) as advance:
            if self._actors:
                self._fan_out(deque(jobs), advance)
                return
            for job in jobs:
                getattr(self._local, job.method)(*job.arguments)
                advance(job.doc_count)

    def _start(self) -> None:
        if not self._size:
            self._local = resolve_name(self._worker)(self._setup)
            return
        self.enter_context(embedded_ray(self._size, self._gpu_count))
        import ray

        self._actors = [self._spawn() for _ in range(self._size)]
        try:
            for loading in [actor.load.remote().future() for actor in self._actors]:
                loading.result()
        except ray.exceptions.RayError as error:
            raise RunError(f"A worker could not start: {_cause(error)}") from error

    def _spawn(self) -> Any:
        import ray

        threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, usable_cores() // self._size))
        variables = {"HOME": self._home, "OMP_NUM_THREADS": threads, "RAYON_NUM_THREADS": threads}
        # More workers than GPUs share them. Ray counts in ten-thousandths, so the share is rounded down.
        share = 10_000 // math.ceil(self._size / self._gpu_count) / 10_000 if self._gpu_count else 0
        actor: Any = ray.remote(_Actor)
        return actor.options(num_cpus=1, num_gpus=share).remote(variables, self._worker, pickle.dumps(self._setup))

    def _fan_out(self, queue: deque[Job], advance: Callable[[int], None]) -> None:
        """One job at a time for each actor. A dead actor is replaced, and a failed job is tried again."""
        import ray

        running: dict[Future[None], tuple[int, Job]] = {}
        failures = []
        while queue or running:
            idle = set(range(self._size)) - {slot for slot, _ in running.values()}
            for slot in sorted(idle)[: len(queue)]:
                job = queue.popleft()
                running[self._actors[slot].call.remote(job.method, job.arguments).future()] = slot, job
            finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
            slot, job = running.pop(finished)
            try:
                finished.result()
                advance(job.doc_count)
            except ray.exceptions.RayError as error:
                if not isinstance(error, ray.exceptions.RayTaskError):
                    self._actors[slot] = self._spawn()
                if job.attempt < _ATTEMPTS:
                    notice(f"{job.name} failed, and will be tried again: {_cause(error)}")
                    queue.appendleft(replace(job, attempt=job.attempt + 1))
                    continue
                failures.append(f"{job.name} failed {_ATTEMPTS} times: {_cause(error)}")
                queue.clear()
        if failures:
            raise RunError(f"{failures[0]} Finished work is kept, and the same command goes on from it.")


class _Actor:
    """Sets its environment before it imports the worker, since torch reads its thread count only once."""

    def __init__(self, variables: dict[str, str], worker: str, setup: bytes) -> None:
        os.environ.update(variables)
        self._name, self._setup = worker, setup
        self._worker: Any = None

    def load(self) -> None:
        self._worker = self._worker or resolve_name(self._name)(pickle.loads(self._setup))

    def call(self, method: str, arguments: tuple[Any, ...]) -> None:
        self.load()
        getattr(self._worker, method)(*arguments)


def _cause(error: Exception) -> str:
    cause = getattr(error, "cause", None)
    if cause is None:
        return f"its worker died ({first_line(error)})."
    kind = "" if isinstance(cause, InputError | RunError) else f"{type(cause).__name__}: "
    return f"{kind}{first_line(cause).rstrip('.')}."
