"""A backfill's windows, and a run's last stages, side by side in threads, so that the workers always have jobs.

A step that builds on earlier windows is taken in the windows' order. So the results are those of one after another.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from saliency_ops.tasks.pool.jobs import Stopped
from saliency_ops.tasks.pool.pool import RANK, Pool
from saliency_ops.tasks.runtime.terminal import shared_display, speaking_of
from saliency_ops.tasks.settings import Window

T = TypeVar("T")

PLAN = "plan"  # the first step that windows take in their order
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
                most = min(_MOST_WINDOWS, pool.shape.room() + 1)
                while line and not (len(line) < most and pool.is_short_of_work):
                    if wait([line[0][1]], _SECONDS_BETWEEN_LOOKS).done:
                        yield line.popleft()[1].result()
                place = Place([each for each, _ in line], changed)
                line.append((place, _in_thread(partial(_audit, work, window, rank, place))))
            while line:
                yield line[0][1].result()
                line.popleft()
        except BaseException:
            _stop(pool, [place for place, _ in line], [outcome for _, outcome in line])
            raise


def side_by_side(pool: Pool, place: Place, branches: Sequence[Callable[[], object]]) -> None:
    """If one fails the others still finish, since their work is kept."""
    with shared_display():
        outcomes = list(map(_in_thread, branches))
        try:
            wait(outcomes)
        except BaseException:
            _stop(pool, [place], outcomes)
            raise
    for outcome in outcomes:
        outcome.result()


def _audit(work: Callable[[Window, Place], T], window: Window, rank: int, place: Place) -> T:
    RANK.set(rank)
    try:
        with speaking_of(str(window)):
            return work(window, place)
    finally:
        with place.changed:
            place.has_ended, place.ahead = True, ()
            place.changed.notify_all()


def _in_thread(call: Callable[[], T]) -> Future[T]:
    """An executor's threads would keep an interrupted command from ending."""
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return outcome


def _stop(pool: Pool, places: Sequence[Place], outcomes: Sequence[Future[T]]) -> None:
    """Each window records that it was interrupted. A thread in the middle of a long query is not waited for."""
    for place in places:
        with place.changed:
            place.is_stopped = True
            place.changed.notify_all()
    pool.stop()
    wait(outcomes, _SECONDS_TO_STOP)
