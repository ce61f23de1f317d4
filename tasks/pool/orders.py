"""The caller's side of the crew: order each job, and whatever follows from how it went."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue

from saliency_ops.basics.errors import RunError
from saliency_ops.tasks.pool.jobs import Ending, Job, Steps


@dataclass(order=True)
class Order:
    """One attempt at a job. Those with the lowest place go first."""

    place: tuple[int, ...]
    job: Job = field(compare=False)
    setup: bytes | None = field(compare=False)  # None if any actor can do it, whatever it has loaded
    on_start: Callable[[], None] = field(compare=False)
    ending: Future[Ending] = field(compare=False, default_factory=Future)  # cancel it to withdraw an order that waits
    losses: int = field(compare=False, default=0)

    def take(self) -> bool:
        """Returns False if it has been withdrawn."""
        return self.ending.running() or self.ending.set_running_or_notify_cancel()


def follow(
    give: Callable[[list[Order]], None], pieces: list[Steps[None]], setup: bytes | None, place: tuple[int, ...]
) -> Iterator[tuple[int, Ending] | None]:
    """Yields None as jobs start, and each piece's index and last ending as it is finished.

    Once one piece is given up, no more jobs start. Those that are running still finish, and then the error is raised.
    """
    news, open_orders = SimpleQueue[int | None](), dict[int, Order]()
    failure: RunError | None = None

    def ordered(index: int, job: Job) -> Order:
        open_orders[index] = order = Order((*place, index), job, setup, on_start=lambda: news.put(None))
        order.ending.add_done_callback(lambda _: news.put(index))
        return order

    def withdraw() -> None:
        for order in open_orders.values():
            order.ending.cancel()

    try:
        give([ordered(index, next(steps)) for index, steps in enumerate(pieces)])
        while open_orders:
            if (index := news.get()) is None:
                yield None
            elif not (future := open_orders.pop(index).ending).cancelled():
                try:
                    ending = future.result()
                    if not (failure and ending.fault):
                        job = pieces[index].send(ending.fault)
                        give([] if failure else [ordered(index, job)])
                except StopIteration:
                    yield index, ending
                except RunError as error:
                    failure = failure or error
                    withdraw()
    finally:
        withdraw()
    if failure:
        raise failure
