"""A Ray cluster of several nodes, each a `ray start` of its own, all on loopback."""

import secrets
import shutil
import socket
import tempfile
from contextlib import ExitStack

from saliency_ops.tasks.privacy import NO_TELEMETRY
from support.commands import Watched, free_port


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, home = folder, tempfile.mkdtemp(prefix="ray-", dir="/tmp")  # short, for its sockets' paths
        self.callback(shutil.rmtree, home, ignore_errors=True)
        with open(f"{home}/ray_bootstrap_config.yaml", "w") as file:  # noqa: PTH123
            file.write("{}\n")  # or the head asks the cloud metadata addresses
        sink = self.enter_context(socket.socket())  # for the one report that says that reports are off
        sink.bind(("127.0.0.1", 0))
        self.token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self._variables = NO_TELEMETRY | self.token
        self._variables |= {
            "HOME": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{sink.getsockname()[1]}",
        }
        port, jobs_port = free_port(), free_port()
        self.address, self.jobs_api = f"127.0.0.1:{port}", f"http://127.0.0.1:{jobs_port}"
        self._head = [f"--port={port}", f"--dashboard-port={jobs_port}", f"--ray-client-server-port={free_port()}"]
        self._head += ["--head", "--dashboard-host=127.0.0.1", "--disable-usage-stats", f"--temp-dir={home}"]

    def start_head(self, cpus, has_jobs_api, variables=None):
        return self._start(
            *self._head, f"--num-cpus={cpus}", f"--include-dashboard={has_jobs_api}", variables=variables
        )

    def add_node(self, cpus, gpus=0, wrapper=()):
        """Its GPUs are only Ray's bookkeeping."""
        return self._start(f"--address={self.address}", f"--num-cpus={cpus}", f"--num-gpus={gpus}", wrapper=wrapper)

    def _start(self, *options, variables=None, wrapper=()):
        options += ("--block", "--node-ip-address=127.0.0.1", f"--object-store-memory={80 << 20}")
        options += (f"--dashboard-agent-listen-port={free_port()}", "--min-worker-port=0", "--max-worker-port=0")
        variables = self._variables | {"PYTHONUNBUFFERED": "1"} | (variables or {})
        node = Watched(self._folder, "start", *options, variables=variables, program="ray", wrapper=wrapper)
        self.callback(node.kill)
        assert node.until(lambda: "Ray runtime started" in node.out.read_text()) is None, node.err.read_text()
        return node
