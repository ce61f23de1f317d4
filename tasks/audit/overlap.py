"""A backfill's windows side by side, each in a thread, so that the workers have jobs while the driver reads or commits.

A step that builds on earlier windows is taken in the windows' order. So the results are those of one after another.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import TypeVar

from saliency_ops.tasks.pool.jobs import Stopped
from saliency_ops.tasks.pool.pool import RANK, Pool
from saliency_ops.tasks.runtime.terminal import shared_display, speaking_of
from saliency_ops.tasks.settings import Window

T = TypeVar("T")

PLAN = "plan"  # a window's first step
_MOST_WINDOWS = 16
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_TO_STOP = 10


@dataclass(eq=False)
class Place:
    """A window's place in the line. Without arguments, that of a window which is audited alone."""

    ahead: Sequence["Place"] = ()
    changed: threading.Condition = field(default_factory=threading.Condition)  # the whole line shares it
    passed: set[str] = field(default_factory=set)
    has_ended: bool = False
    is_stopped: bool = False

    def has_passed(self, step: str) -> bool:
        return self.has_ended or step in self.passed

    @contextmanager
    def step(self, name: str, in_order: bool) -> Iterator[None]:
        """If it is `in_order`, it waits until the windows ahead have taken this step, or have failed."""
        with self.changed:
            ahead = self.ahead if in_order else ()
            self.changed.wait_for(lambda: self.is_stopped or all(each.has_passed(name) for each in ahead))
        if self.is_stopped:
            raise Stopped
        yield
        with self.changed:
            self.passed.add(name)
            self.changed.notify_all()


def overlapped(pool: Pool, windows: Sequence[Window], work: Callable[[Window, Place], T]) -> Generator[T, None, None]:
    """What `work` gives for each window, in their order. Close it, so that an error ends the other windows."""
    left = deque(windows)
    while left and (not pool.has_ray or len(windows) == 1):
        yield work(left.popleft(), Place())
    if not left:
        return
    line, changed = deque[tuple[Place, Future[T]]](), threading.Condition()
    with shared_display():
        try:
            for rank, window in enumerate(left):
                most = min(_MOST_WINDOWS, pool.shape.count(_MOST_WINDOWS) + 1)
                while line and not (len(line) < most and line[-1][0].has_passed(PLAN) and pool.is_short_of_work):
                    if wait([line[0][1]], _SECONDS_BETWEEN_LOOKS).done:
                        yield line.popleft()[1].result()
                line.append((place := Place([each for each, _ in line], changed), outcome := Future[T]()))
                arguments = _audit, work, window, rank, place, outcome
                threading.Thread(target=copy_context().run, args=arguments, daemon=True).start()
            while line:
                yield line[0][1].result()
                line.popleft()
        except BaseException:
            _stop(pool, line, changed)
            raise


def _audit(work: Callable[[Window, Place], T], window: Window, rank: int, place: Place, outcome: Future[T]) -> None:
    RANK.set(rank)
    try:
        with speaking_of(str(window)):
            outcome.set_result(work(window, place))
    except BaseException as error:
        outcome.set_exception(error)
    finally:
        with place.changed:
            place.has_ended, place.ahead = True, ()
            place.changed.notify_all()


def _stop(pool: Pool, line: Sequence[tuple[Place, Future[T]]], changed: threading.Condition) -> None:
    """Each window records that it was interrupted. One in the middle of a long query is not waited for."""
    with changed:
        for place, _ in line:
            place.is_stopped = True
        changed.notify_all()
    pool.stop()
    wait([outcome for _, outcome in line], _SECONDS_TO_STOP)
