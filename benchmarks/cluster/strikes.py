"""A backfill on the cluster, and the faults that strike it.

Each fault strikes while the gate holds a worker's write of a shard. So work is in flight, on a machine of any speed.
"""

import time
from collections.abc import Callable

from benchmarks.cluster.cluster import HEAD, NOTHING, S3, SCHEDULER, SPARE, Cluster, Request
from benchmarks.cluster.gate import HELD
from benchmarks.cluster.inputs import BUCKET, DAYS

ALERTED = 3  # the exit status of a backfill that is finished, since the corpus is made to raise alerts
_SECONDS_DOWN = 10


class Backfill:
    """The manual's command, in the scheduler's place."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster, self.store = cluster, f"s3://{BUCKET}/{name}"
        self.errors: list[str] = []  # what it said each time that a fault ended it
        self._shards = rf"\S+ PUT /{BUCKET}/{name}/runs/\w+/documents/"
        self._passing = 0
        self._hold_later_shards()
        self._start()

    def catch(self, is_wanted: Callable[[Request], bool] = lambda _: True) -> Request:
        """Lets one more shard of each window pass, and returns a write of a later one, which the gate is holding."""
        since, hosts = time.time(), self.cluster.hosts
        self._passing += 1
        self._hold_later_shards()
        return self.await_request(
            since, lambda each: each.status == HELD and hosts[each.host].is_on and is_wanted(each)
        )

    def await_request(self, since: float, is_wanted: Callable[[Request], bool]) -> Request:
        def found() -> Request | None:
            assert self.command.status is None, f"The backfill ended early:\n{self.command.output}"
            return next(filter(is_wanted, self.cluster.requests(since)), None)

        return self.cluster.until("the object store gets a certain request", found)

    def repeat(self) -> None:
        """A fault has ended the command, so it is run again."""
        assert self.cluster.finish(self.command) == 1, self.command.output
        self.errors.append(self.command.output.splitlines()[-1])
        self.cluster.await_nodes()
        self._start()

    def finish(self) -> None:
        self.cluster.order(hold=NOTHING)
        assert self.cluster.finish(self.command) == ALERTED, self.command.output

    def _start(self) -> None:
        options = [f"--config={self.cluster.config_path}", f"--from={DAYS[0]}", f"--to={DAYS[-1]}"]
        self.command = self.cluster.start(SCHEDULER, "saliency", "backfill", *options, f"--store={self.store}")
        self.cluster.until("the job is submitted", lambda: self.command.output or self.command.status is not None)

    def _hold_later_shards(self) -> None:
        self.cluster.order(hold=rf"{self._shards}(?!0*[0-{self._passing}]\.)")


def slow_store(backfill: Backfill) -> None:
    backfill.catch()
    backfill.cluster.order(delay=0.1)


def add_worker(backfill: Backfill) -> None:
    """It must come to write a shard."""
    since = backfill.catch().time
    backfill.cluster.power_on(SPARE)
    backfill.await_request(since, lambda each: each.host == SPARE and each.status == HELD)


def restart_store(backfill: Backfill) -> None:
    """A store that was slow comes back quick."""
    backfill.catch()
    _restart(backfill.cluster, S3)
    backfill.cluster.order(delay=0)


def kill_driver(backfill: Backfill) -> None:
    backfill.catch()
    for process in backfill.cluster.processes(HEAD, f"--store={backfill.store}"):
        process.kill()
    backfill.repeat()


def kill_head(backfill: Backfill) -> None:
    backfill.catch()
    _restart(backfill.cluster, HEAD)
    backfill.repeat()


def lose_worker(backfill: Backfill) -> None:
    backfill.cluster.power_off(backfill.catch().host)


def partition_worker(backfill: Backfill) -> None:
    """It loses the head but not the store. Its write arrives after another worker's, and must be refused."""
    cluster, write = backfill.cluster, backfill.catch()
    zombie, head = cluster.hosts[write.host], cluster.hosts[HEAD]
    zombie.cut_off(head)
    cluster.order(hold=f"{zombie.address} PUT ")

    def writes(status: str) -> set[str]:
        own = (each for each in cluster.requests(write.time) if (each.method, each.path) == ("PUT", write.path))
        return {each.host for each in own if each.status == status}

    backfill.await_request(write.time, lambda _: bool(writes("200")))
    cluster.order(hold=NOTHING)
    zombie.reconnect(head)
    cluster.until("the late write is refused", lambda: write.host in writes("412"))


def _restart(cluster: Cluster, name: str) -> None:
    cluster.power_off(name)
    time.sleep(_SECONDS_DOWN)
    cluster.power_on(name)


# In an order in which one backfill can take them all. The partition lets every shard pass, and so comes last.
STRIKES = {
    each.__name__.replace("_", "-"): each
    for each in (slow_store, add_worker, restart_store, kill_driver, kill_head, lose_worker, partition_worker)
}
