"""The services of compose.yaml, each on a host of its own, beside an object store."""

import json
import secrets
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from benchmarks.cluster import infra, servers
from benchmarks.cluster.hosts import Host, Switch
from benchmarks.common.data import ROOT

T = TypeVar("T")

HEAD, SCHEDULER, S3 = "ray-head", "scheduler", "s3"
*WORKERS, SPARE = (f"ray-worker-{number}" for number in (1, 2, 3, 4))
NOTHING = "(?!)"  # a pattern that no request matches
_PATIENCE = 900  # seconds. Only a hang takes that long, even on a busy machine
_ASK_FOR_NODES = (
    'wget -qO- --tries=1 --header="Authorization: Bearer $RAY_AUTH_TOKEN" http://127.0.0.1:8265/api/v0/nodes'
)
_FOR_ALL = {
    "PATH": f"{Path(sys.prefix).resolve()}/bin:{servers.TOOLS}/bin:/usr/bin:/bin",
    "PYTHONPATH": str(ROOT),
    "LANG": "C.UTF-8",
    # The hosts share this machine's cores, where Ray's own priority for its workers would starve them.
    "OMP_NUM_THREADS": "1",
    "RAY_worker_niceness": "0",
}


class Request(NamedTuple):
    time: float
    host: str
    method: str
    path: str
    status: str


@dataclass(frozen=True)
class Command:
    process: psutil.Popen
    log: Path

    @property
    def status(self) -> int | None:
        return self.process.poll()

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")


class Cluster(ExitStack):
    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        """`config` has the changes to audit.toml. The folder gets the hosts' disks, and all logs."""
        super().__init__()
        self._logs, self._numbers = folder / "logs", count()
        self._logs.mkdir(parents=True)
        self._services = _services()
        names = dict.fromkeys(network for service in self._services.values() for network in service.networks)
        members = {name: [host for host, own in self._services.items() if name in own.networks] for name in names}
        switch = self.enter_context(Switch(members))
        self.hosts: dict[str, Host] = {}
        self._running: dict[str, psutil.Popen] = {}
        for name, service in self._services.items():
            self.hosts[name] = host = Host(name, folder / name, switch, service.shm_size)
            self.callback(self.power_off, name)
            host.make_folder(infra.IMAGE_VARIABLES["HOME"])
            for path, text in infra.IMAGE_FILES.items():
                host.write(path, text)
            if service.config_path:
                self.config_path = service.config_path
                host.write(service.config_path, infra.audit_config(config))
        self._orders: dict[str, object] = {}
        self.order(hold=NOTHING, delay=0)

    def up(self) -> None:
        """All but the spare worker, each as soon as those that it depends on are healthy."""
        waiting, healthy = [name for name in self.hosts if name != SPARE], set[str]()

        def is_up() -> bool:
            for name in waiting:
                if not self.hosts[name].is_on and healthy.issuperset(self._services[name].needs):
                    self.power_on(name)
                elif name not in healthy and self.is_healthy(name):
                    healthy.add(name)
            return healthy.issuperset(waiting)

        self.until("every service is healthy", is_up, pause=1)

    def power_on(self, name: str) -> None:
        host, command = self.hosts[name], self._services[name].command
        host.boot()
        self._running[name] = host.start(command, self._variables(name), self._logs / f"{name}.log")

    def power_off(self, name: str) -> None:
        self.hosts[name].power_off()
        if process := self._running.pop(name, None):
            process.wait()

    def is_healthy(self, name: str) -> bool:
        return self.hosts[name].is_on and self.start(name, *self._services[name].health_check).process.wait() == 0

    def await_nodes(self) -> None:
        """Until Ray's nodes are the head and the workers that are on."""
        wanted = sorted(name for name in (HEAD, *WORKERS, SPARE) if self.hosts[name].is_on)

        def are_there() -> bool:
            if (asked := self.start(HEAD, "sh", "-c", _ASK_FOR_NODES)).process.wait():
                return False
            nodes = json.loads(asked.output)["data"]["result"]["result"]
            alive = [node["node_ip"] for node in nodes if node["state"] == "ALIVE"]
            return sorted(alive) == sorted(self.hosts[name].address for name in wanted)

        self.until(f"Ray's nodes are {wanted}", are_there, pause=2)

    def restore(self) -> None:
        """Undo what faults have left."""
        self.order(hold=NOTHING, delay=0)
        self.power_off(SPARE)
        for name in WORKERS:
            if not self.hosts[name].is_on:
                self.power_on(name)
        self.await_nodes()

    def processes(self, name: str, argument: str) -> list[psutil.Process]:
        """Those of a service that have this argument."""
        own = set(self._running[name].children(recursive=True))
        return [
            each
            for each in psutil.process_iter(["cmdline"])
            if each in own and argument in (each.info["cmdline"] or [])
        ]

    def start(self, name: str, *command: str) -> Command:
        """Like `docker compose exec`."""
        log = self._logs / f"{next(self._numbers):04}-{name}-{command[0]}.log"
        return Command(self.hosts[name].start(command, self._variables(name), log), log)

    def finish(self, command: Command) -> int | None:
        self.until(f"the command of {command.log} ends", lambda: command.status is not None)
        return command.status

    def run(self, name: str, *command: str) -> str:
        started = self.start(name, *command)
        assert self.finish(started) == 0, f"{command} failed on {name}:\n{started.output[-4000:]}"
        return started.output

    def until(self, what: str, condition: Callable[[], T | None], pause: float = 0.2) -> T:
        """Meanwhile it starts again the services that have ended, as Docker would."""
        deadline = time.monotonic() + _PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"Waited in vain until {what}. See {self._logs}."
            for name in [name for name, process in self._running.items() if process.poll() is not None]:
                assert self._services[name].restarts, (self._logs / f"{name}.log").read_text()[-4000:]
                self.power_off(name)
                self.power_on(name)
            time.sleep(pause)
        return result

    def order(self, **changes: object) -> None:
        """Tell the object store's gate what to `hold`, or its `delay`."""
        self._orders |= changes
        self.hosts[S3].write(servers.ORDERS, json.dumps(self._orders))

    def requests(self, since: float = 0) -> list[Request]:
        """Those that the gate has answered or held."""
        names = {host.address: name for name, host in self.hosts.items()}
        lines = (line.split() for line in (self._logs / f"{S3}.log").read_text().split("\n")[:-1])
        return [
            Request(float(words[0]), names[words[1]], *words[2:])
            for words in lines
            if len(words) == len(Request._fields) and words[1] in names and float(words[0]) >= since
        ]

    def _variables(self, name: str) -> dict[str, str]:
        return _FOR_ALL | infra.IMAGE_VARIABLES | self._services[name].variables


def _services() -> dict[str, infra.Service]:
    passwords = "RAY_AUTH_TOKEN", "PREFECT_PASSWORD", "POSTGRES_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
    dotenv = {name: secrets.token_hex(16) for name in passwords}
    dotenv |= {"AWS_ENDPOINT_URL": f"http://{S3}:{servers.S3_PORT}", "HF_HUB_OFFLINE": "1"}
    services = infra.compose_services(dotenv)
    services["postgres"] = servers.postgres(services["postgres"])
    services[S3] = servers.seaweedfs(dotenv["AWS_ACCESS_KEY_ID"], dotenv["AWS_SECRET_ACCESS_KEY"])
    worker = services.pop("ray-worker")
    worker = replace(worker, command=[*worker.command, "--num-cpus=1"])  # one actor, whatever the machine's cores
    for name, service in services.items():
        needs = [each for need in service.needs for each in (WORKERS if need == "ray-worker" else [need])]
        services[name] = replace(service, needs=needs)
    return services | dict.fromkeys([*WORKERS, SPARE], worker)
