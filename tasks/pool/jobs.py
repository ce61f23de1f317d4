"""Jobs, and the plain way to get one done: try it a few times."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.runtime import notice

T = TypeVar("T")
ATTEMPTS = 3


@dataclass(frozen=True)
class Job(ABC):
    """A piece of work for one worker. It publishes its own results, so running it twice does no harm."""

    name: str
    doc_count: int  # 0 where it is not known

    @abstractmethod
    def perform(self, worker: Any) -> object:
        """What it returns goes to the driver, and should be small."""


@dataclass(frozen=True)
class Fault:
    """Why a job failed. A lost node is none: the pool just runs the job elsewhere."""

    cause: str
    may_be_a_document: bool


@dataclass(frozen=True)
class Ending:
    """How one attempt at a job went."""

    result: Any = None
    seconds: float = 0  # that it took its worker
    fault: Fault | None = None


@dataclass(frozen=True)
class Usage:
    """The seconds, summed over workers, for which they have been ready for jobs, and for which they had one."""

    ready: float = 0
    busy: float = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.ready + other.ready, self.busy + other.busy)

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(self.ready - other.ready, self.busy - other.busy)

    @property
    def share(self) -> float | None:
        return round(min(max(self.busy / self.ready, 0.0), 1.0), 2) if self.ready > 0 else None


class Watcher:
    """Is told how a list of jobs gets on."""

    def begin(self, doc_count: int) -> None:
        """The first job starts. The count is that of them all."""

    def finish(self, job: Job, ending: Ending) -> None:
        """One of them is done."""


class Stopped(BaseException):
    """The command is ending, and so must this thread's work."""


# Yields jobs one after another, and is sent how each one went. It raises RunError to give up.
Steps = Generator[Job, Fault | None, T]


def attempts(job: Job) -> Steps[Fault | None]:
    """Returns the last fault, if every attempt failed."""
    for attempt in range(1, ATTEMPTS + 1):
        if (fault := (yield job)) is None:
            break
        if attempt < ATTEMPTS:
            notice(f"{job.name} failed, and will be tried again: {fault.cause}.")
    return fault


def once(job: Job) -> Steps[None]:
    """For work that the caller does itself if it fails. Its result is then None."""
    yield job


def retried(job: Job) -> Steps[None]:
    if fault := (yield from attempts(job)):
        raise given_up(job, fault)


def given_up(job: Job, fault: Fault, finding: str = "") -> RunError:
    return RunError(
        f"{job.name} failed {ATTEMPTS} times: {fault.cause}.{finding} Finished work is kept, and the same command goes"
        " on from it."
    )
