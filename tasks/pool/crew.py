"""Ray actors at work, one job each at a time. They are hired as there is room, watched, and replaced when lost.

It waits on futures, since `ray.get` and `ray.wait` swallow the exception that Prefect raises on SIGTERM.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any, Literal

import ray

from saliency_ops.basics.errors import InputError, RowError, RunError, first_line
from saliency_ops.tasks.pool.actor import PULSE, Actor
from saliency_ops.tasks.pool.jobs import ATTEMPTS, Fault, Job, Steps
from saliency_ops.tasks.pool.nodes import Shape, on_node
from saliency_ops.tasks.runtime import notice

_MOST_LOSSES = 20  # of one job's node
_SECONDS_TO_PLACE = 900  # an autoscaler may have to start a machine
_SECONDS_TO_LOAD = 1800  # the model may have to be downloaded
_SECONDS_FOR_A_NODE_TO_ANSWER = 30


@dataclass
class Turn:
    """A piece of work, at its next job."""

    steps: Steps[None]
    job: Job
    doc_count: int
    losses: int = 0


@dataclass(eq=False)
class _Slot:
    actor: Any
    future: Future[Any]
    state: Literal["placing", "loading", "idle", "working", "inquest"] = "placing"
    deadline: float = math.inf
    node: str = ""
    setup: bytes | None = None
    turn: Turn | None = None
    cause: str = ""  # of the actor's end, during the inquest
    pulse: Future[int] | None = None
    progress: int = 0

    def enter(self, state: Literal["loading", "working", "inquest"], call: Any, seconds: float) -> None:
        self.state, self.future, self.deadline = state, call.future(), time.monotonic() + seconds


class Crew:
    def __init__(self, worker: str, shape: Shape, timeout: float) -> None:
        self._worker, self._shape, self._timeout = worker, shape, timeout
        options: dict[str, Any] = {"concurrency_groups": {PULSE: 1}}
        self._class: Any = ray.remote(**options)(Actor)
        self._slots: list[_Slot] = []
        self._queue = deque[Turn]()
        self._failure: RunError | None = None
        self._failed_starts = 0

    def warm_up(self) -> None:
        while len(self._slots) < self._shape.count(1):
            self._hire_one()

    def load_ahead(self, setup: bytes) -> None:
        for slot in self._slots:
            slot.actor.warm_up.remote(self._worker, setup)

    def work(self, setup: bytes, turns: list[Turn]) -> Iterator[int]:
        """Yields 0 when the first job starts, and then the documents of each piece of work as it is finished."""
        self._queue, self._failure, self._failed_starts = deque(turns), None, 0
        has_started, last_staffed = False, time.monotonic()
        while self._queue or any(slot.turn for slot in self._slots):
            self._hire()
            self._assign(setup)
            if not has_started and (has_started := any(slot.turn for slot in self._slots)):
                yield 0
            wait([slot.future for slot in self._slots if slot.state != "idle"], 1, FIRST_COMPLETED)
            finished = list[int]()
            for slot in list(self._slots):
                self._tend(slot, finished.append)
            yield from finished
            if any(slot.state != "placing" for slot in self._slots):
                last_staffed = time.monotonic()
            elif time.monotonic() - last_staffed > (seconds := max(self._timeout, _SECONDS_TO_PLACE)):
                self._fail(RunError(f"The cluster has had no room for {self._shape} for {seconds:.0f} seconds."))
        self._hire()
        if self._failure:
            raise self._failure

    def disband(self) -> None:
        for slot in list(self._slots):
            self._dismiss(slot)

    def _hire(self) -> None:
        wanted = self._shape.count(len(self._queue) + sum(bool(slot.turn) for slot in self._slots))
        for slot in [each for each in self._slots[wanted:] if each.state == "placing"]:
            self._dismiss(slot)  # or an autoscaler would start a machine for it
        while self._queue and len(self._slots) < wanted:
            self._hire_one()

    def _hire_one(self) -> None:
        actor = self._class.options(**self._shape.resources()).remote(self._shape.variables)
        self._slots.append(_Slot(actor, actor.node.remote().future()))
        actor.warm_up.remote(self._worker)

    def _assign(self, setup: bytes) -> None:
        for slot in self._slots:
            if slot.state == "idle" and slot.setup != setup:
                slot.setup = setup
                slot.enter("loading", slot.actor.load.remote(self._worker, setup), max(self._timeout, _SECONDS_TO_LOAD))
            elif slot.state == "idle" and self._queue:
                slot.turn = turn = self._queue.popleft()
                slot.enter("working", slot.actor.call.remote(turn.job), self._timeout)

    def _tend(self, slot: _Slot, on_finished: Callable[[int], None]) -> None:
        if slot.state == "idle":
            return
        is_done = slot.future.done()
        if not is_done and not self._is_overdue(slot):
            return
        error = slot.future.exception() if is_done else TimeoutError()
        if slot.state == "inquest":
            self._conclude(slot, is_node_alive=error is None, on_finished=on_finished)
        elif error is None:
            slot.node = slot.node or slot.future.result()
            if slot.state == "loading":
                self._failed_starts = 0
            self._release(slot, None, on_finished)
        elif isinstance(error, TimeoutError) and not is_done:
            self._investigate(slot, f"its worker made no progress for {self._timeout:g} seconds", on_finished)
        elif not isinstance(error, ray.exceptions.RayTaskError):
            is_short = isinstance(error, ray.exceptions.OutOfMemoryError)
            self._investigate(slot, f"its worker {'ran out of memory' if is_short else 'died'}", on_finished)
        elif slot.turn and isinstance(error.cause, OSError | InputError | RunError):
            self._release(
                slot, Fault(_cause(error.cause), may_be_a_document=isinstance(error.cause, RowError)), on_finished
            )
        else:  # a device may be unusable after an error, so the actor goes
            slot.cause = _cause(error.cause)
            if isinstance(error.cause, InputError | RunError):  # another start would meet the same refusal
                self._failed_starts += ATTEMPTS
            self._conclude(slot, is_node_alive=True, on_finished=on_finished)

    def _is_overdue(self, slot: _Slot) -> bool:
        """A slow job is not a hung one: the clock starts again whenever the worker has finished another batch."""
        now = time.monotonic()
        if slot.state == "working":
            if slot.pulse is None and slot.deadline - now < self._timeout * 0.75:
                slot.pulse = slot.actor.pulse.options(concurrency_group=PULSE).remote().future()
            elif slot.pulse and slot.pulse.done():
                if not slot.pulse.exception() and slot.pulse.result() != slot.progress:
                    slot.progress, slot.deadline = slot.pulse.result(), now + self._timeout
                slot.pulse = None
        return now > slot.deadline

    def _investigate(self, slot: _Slot, cause: str, on_finished: Callable[[int], None]) -> None:
        """Ray learns of a lost node only later, so the node itself is asked."""
        ray.kill(slot.actor)
        slot.cause = cause
        if self._shape.is_elastic and slot.node:
            slot.enter("inquest", on_node(slot.node, time.time), _SECONDS_FOR_A_NODE_TO_ANSWER)
        else:
            self._conclude(slot, is_node_alive=True, on_finished=on_finished)

    def _conclude(self, slot: _Slot, is_node_alive: bool, on_finished: Callable[[int], None]) -> None:
        self._dismiss(slot)
        if slot.turn and is_node_alive:
            self._release(slot, Fault(slot.cause, may_be_a_document=True), on_finished)
        elif turn := slot.turn:
            turn.losses += 1
            notice(f"{turn.job.name} lost its node, and will run on another.")
            if turn.losses == _MOST_LOSSES:
                self._fail(RunError(f"{turn.job.name} lost its node {_MOST_LOSSES} times. Finished work is kept."))
            self._queue.extendleft([] if self._failure else [turn])
        elif is_node_alive:
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS:
                self._fail(RunError(f"A worker could not start: {slot.cause}."))

    def _release(self, slot: _Slot, fault: Fault | None, on_finished: Callable[[int], None]) -> None:
        turn, slot.turn, slot.state = slot.turn, None, "idle"
        if turn is None or (fault and self._failure):
            return
        try:
            turn.job = turn.steps.send(fault)
            self._queue.extendleft([] if self._failure else [turn])
        except StopIteration:
            on_finished(turn.doc_count)
        except RunError as error:
            self._fail(error)

    def _dismiss(self, slot: _Slot) -> None:
        ray.kill(slot.actor)
        self._slots.remove(slot)

    def _fail(self, error: RunError) -> None:
        """The jobs that are running still finish."""
        self._failure = self._failure or error
        self._queue.clear()


def _cause(error: BaseException) -> str:
    kind = "" if isinstance(error, InputError | RunError | OSError) else f"{type(error).__name__}: "
    return f"{kind}{first_line(error).rstrip('.')}"
