"""Ray actors at work, one job each at a time. They are hired as there is room, watched, and replaced when lost.

One thread does all that, and any other may hand it jobs. They wait on futures, since `ray.get` and `ray.wait` swallow
the exception that Prefect raises on SIGTERM.
"""

import heapq
import math
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal

import ray

from saliency_ops.basics.errors import InputError, RowError, RunError, first_line
from saliency_ops.tasks.pool.actor import PULSE, Actor
from saliency_ops.tasks.pool.jobs import ATTEMPTS, Ending, Fault, Job, Stopped, Usage
from saliency_ops.tasks.pool.nodes import Shape, on_node
from saliency_ops.tasks.pool.orders import Order
from saliency_ops.tasks.runtime import notice

_MOST_LOSSES = 20  # of one job's node
_SECONDS_TO_PLACE = 900  # an autoscaler may have to start a machine
_SECONDS_TO_LOAD = 1800  # the model may have to be downloaded
_SECONDS_FOR_A_NODE_TO_ANSWER = 30
_SECONDS_BETWEEN_ROUNDS = 1  # unless something happens sooner
_SECONDS_TO_STOP = 5

State = Literal["placing", "loading", "idle", "working", "inquest"]


@dataclass(eq=False)
class _Slot:
    actor: Any
    future: Future[Any] = field(default_factory=Future)
    state: State = "placing"
    since: float = 0
    deadline: float = math.inf
    node: str = ""
    setup: bytes | None = None
    order: Order | None = None
    cause: str = ""  # of the actor's end, during the inquest
    failed: dict[int, Job] = field(default_factory=dict)  # the jobs that failed here, by their id()
    pulse: Future[int] | None = None
    progress: int = 0


class Crew:
    def __init__(self, worker: str, shape: Shape, timeout: float) -> None:
        self._worker, self._shape, self._timeout = worker, shape, timeout
        options: dict[str, Any] = {"concurrency_groups": {PULSE: 1}}
        self._class: Any = ray.remote(**options)(Actor)
        self._slots: list[_Slot] = []
        self._queue: list[Order] = []  # a heap
        self._failed_starts = 0
        self._counted_at = self._staffed_at = time.monotonic()
        self._hired_at = -math.inf
        self._usage = Usage()
        self._end: BaseException | None = None  # why it takes no more jobs
        self._lock, self._news = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def warm_up(self) -> None:
        with self._lock:
            while len(self._slots) < self._shape.count(1):
                self._hire_one()

    def load_ahead(self, setup: bytes) -> None:
        with self._lock:
            for slot in self._slots:
                slot.actor.warm_up.remote(self._worker, setup)

    def give(self, orders: list[Order]) -> None:
        with self._lock:
            if self._end:
                raise self._end
            for order in orders:
                heapq.heappush(self._queue, order)
        self._news.set()

    @property
    def is_short_of_work(self) -> bool:
        return len(self._queue) <= len(self._slots)

    @property
    def usage(self) -> Usage:
        with self._lock:
            self._count_time()
            return self._usage

    def stop(self) -> None:
        """Whoever waits for a job is sent `Stopped`."""
        self._end = self._end or Stopped()
        self._news.set()
        self._thread.join(_SECONDS_TO_STOP)

    def disband(self) -> None:
        for slot in list(self._slots):
            self._dismiss(slot)

    def _serve(self) -> None:
        try:
            while not self._end:
                self._news.clear()
                with self._lock:
                    self._round()
                self._news.wait(_SECONDS_BETWEEN_ROUNDS)
        except BaseException as error:
            self._end = error
        with self._lock:
            assert self._end
            self._fail_waiting(self._end)
            for order in filter(None, (slot.order for slot in self._slots)):
                order.ending.set_exception(self._end)

    def _round(self) -> None:
        self._count_time()
        for slot in list(self._slots):
            self._tend(slot)
        self._assign()
        now = time.monotonic()
        if now - self._hired_at >= _SECONDS_BETWEEN_ROUNDS or (self._queue and not self._slots):
            self._hired_at = now
            self._hire()
        if not self._queue or any(slot.state != "placing" for slot in self._slots):
            self._staffed_at = now
        elif now - self._staffed_at > (seconds := max(self._timeout, _SECONDS_TO_PLACE)):
            self._fail_waiting(RunError(f"The cluster has had no room for {self._shape} for {seconds:.0f} seconds."))

    def _count_time(self) -> None:
        seconds, self._counted_at = (now := time.monotonic()) - self._counted_at, now
        states = [slot.state for slot in self._slots]
        working = states.count("working")
        self._usage += Usage(seconds * (working + states.count("idle")), seconds * working)

    def _hire(self) -> None:
        wanted = self._shape.count(len(self._queue) + sum(bool(slot.order) for slot in self._slots))
        for slot in [each for each in self._slots[wanted:] if each.state == "placing"]:
            self._dismiss(slot)  # or an autoscaler would start a machine for it
        while self._queue and len(self._slots) < wanted:
            self._hire_one()

    def _hire_one(self) -> None:
        actor = self._class.options(**self._shape.resources()).remote(self._shape.variables)
        self._slots.append(slot := _Slot(actor))
        self._enter(slot, "placing", actor.node.remote(), math.inf)
        actor.warm_up.remote(self._worker)

    def _assign(self) -> None:
        """A job never waits for one actor to load, since another may be ready sooner."""
        for slot in (each for each in self._slots if each.state == "idle"):
            while self._queue and self._queue[0].setup in (None, slot.setup) and not slot.order:
                if self._is_for_another(self._queue[0].job, slot):
                    break
                if (order := heapq.heappop(self._queue)).take():
                    slot.order = order
                    self._enter(slot, "working", slot.actor.call.remote(order.job), self._timeout)
                    order.on_start()
            if self._queue and not slot.order and self._queue[0].setup not in (None, slot.setup):
                slot.setup, seconds = self._queue[0].setup, max(self._timeout, _SECONDS_TO_LOAD)
                self._enter(slot, "loading", slot.actor.load.remote(self._worker, slot.setup), seconds)

    def _is_for_another(self, job: Job, slot: _Slot) -> bool:
        """A node that has lost its way to the store would be free first, and so use up all of a job's attempts."""
        tried = {each.node for each in self._slots if id(job) in each.failed}
        return slot.node in tried and any(each.node and each.node not in tried for each in self._slots)

    def _enter(self, slot: _Slot, state: State, call: Any, seconds: float) -> None:
        slot.state, slot.future, slot.since = state, call.future(), time.monotonic()
        slot.deadline = slot.since + seconds
        slot.future.add_done_callback(lambda _: self._news.set())

    def _tend(self, slot: _Slot) -> None:
        if slot.state == "idle":
            return
        is_done = slot.future.done()
        if not is_done and not self._is_overdue(slot):
            return
        error = slot.future.exception() if is_done else TimeoutError()
        if slot.state == "inquest":
            self._conclude(slot, is_node_alive=error is None)
        elif error is None:
            self._succeed(slot, slot.future.result())
        elif not is_done:
            self._investigate(slot, f"its worker made no progress for {self._timeout:g} seconds")
        elif not isinstance(error, ray.exceptions.RayTaskError):
            is_short = isinstance(error, ray.exceptions.OutOfMemoryError)
            self._investigate(slot, f"its worker {'ran out of memory' if is_short else 'died'}")
        elif slot.order and (not slot.order.setup or isinstance(error.cause, OSError | InputError | RunError)):
            self._release(slot, Ending(fault=Fault(_cause(error.cause), isinstance(error.cause, RowError))))
        else:  # a device may be unusable after an error, so the actor goes
            slot.cause = _cause(error.cause)
            if isinstance(error.cause, InputError | RunError):  # another start would meet the same refusal
                self._failed_starts += ATTEMPTS
            self._conclude(slot, is_node_alive=True)

    def _succeed(self, slot: _Slot, answer: Any) -> None:
        if slot.state == "placing":
            slot.node = answer
        elif slot.state == "loading":
            self._failed_starts = 0
        else:  # the way there and back was no work
            self._usage += Usage(busy=answer.seconds - (self._counted_at - slot.since))
        self._release(slot, answer)

    def _is_overdue(self, slot: _Slot) -> bool:
        """A slow job is not a hung one: the clock starts again whenever the worker has finished another batch.

        Only a model counts batches. In a job that has none, it is enough that the actor answers.
        """
        now = time.monotonic()
        if slot.state == "working" and slot.order:
            if slot.pulse is None and slot.deadline - now < self._timeout * 0.75:
                slot.pulse = slot.actor.pulse.options(concurrency_group=PULSE).remote().future()
            elif slot.pulse and slot.pulse.done():
                if not slot.pulse.exception() and (slot.pulse.result() != slot.progress or not slot.order.setup):
                    slot.progress, slot.deadline = slot.pulse.result(), max(slot.deadline, now + self._timeout)
                slot.pulse = None
        return now > slot.deadline

    def _investigate(self, slot: _Slot, cause: str) -> None:
        """Ray learns of a lost node only later, so the node itself is asked."""
        ray.kill(slot.actor)
        slot.cause = cause
        if self._shape.is_elastic and slot.node:
            self._enter(slot, "inquest", on_node(slot.node, time.time), _SECONDS_FOR_A_NODE_TO_ANSWER)
        else:
            self._conclude(slot, is_node_alive=True)

    def _conclude(self, slot: _Slot, is_node_alive: bool) -> None:
        self._dismiss(slot)
        if slot.order and is_node_alive:
            self._release(slot, Ending(fault=Fault(slot.cause, may_be_a_document=True)))
        elif order := slot.order:
            order.losses += 1
            notice(f"{order.job.name} lost its node, and will run on another.")
            if order.losses < _MOST_LOSSES:
                heapq.heappush(self._queue, order)
            else:
                message = f"{order.job.name} lost its node {_MOST_LOSSES} times. Finished work is kept."
                order.ending.set_exception(RunError(message))
        elif is_node_alive:
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS:
                self._fail_waiting(RunError(f"A worker could not start: {slot.cause}."))

    def _release(self, slot: _Slot, ending: Ending) -> None:
        order, slot.order, slot.state = slot.order, None, "idle"
        if order and ending.fault:
            slot.failed[id(order.job)] = order.job
        if order:
            order.ending.set_result(ending)

    def _dismiss(self, slot: _Slot) -> None:
        ray.kill(slot.actor)
        self._slots.remove(slot)

    def _fail_waiting(self, error: BaseException) -> None:
        """The jobs that are running still finish."""
        waiting, self._queue, self._failed_starts = self._queue, [], 0
        for order in filter(Order.take, waiting):
            order.ending.set_exception(error)


def _cause(error: BaseException) -> str:
    kind = "" if isinstance(error, InputError | RunError | OSError) else f"{type(error).__name__}: "
    return f"{kind}{first_line(error).rstrip('.')}"
