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
    def perform(self, worker: Any) -> None: ...


@dataclass(frozen=True)
class Fault:
    """Why a job failed. A lost node is none: the pool just runs the job elsewhere."""

    cause: str
    may_be_a_document: bool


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


def retried(job: Job) -> Steps[None]:
    if fault := (yield from attempts(job)):
        raise given_up(job, fault)


def given_up(job: Job, fault: Fault, finding: str = "") -> RunError:
    return RunError(
        f"{job.name} failed {ATTEMPTS} times: {fault.cause}.{finding} Finished work is kept, and the same command goes"
        " on from it."
    )
