"""A Ray cluster of several nodes, each in processes of its own, all on loopback."""

import secrets
import shutil
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

from saliency_ops.tasks.runtime import NO_TELEMETRY
from support.commands import Watched, free_port


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, home = folder, tempfile.mkdtemp(prefix="ray-", dir="/tmp")  # short, for its sockets' paths
        self.callback(shutil.rmtree, home, ignore_errors=True)
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")  # or the head asks the cloud metadata addresses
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
        options = [f"--num-cpus={cpus}", f"--include-dashboard={has_jobs_api}", f"--object-store-memory={80 << 20}"]
        options += [f"--dashboard-agent-listen-port={free_port()}", "--min-worker-port=0", "--max-worker-port=0"]
        return self._start(
            "ray", "start", "--block", "--node-ip-address=127.0.0.1", *self._head, *options, more=variables
        )

    def add_node(self, cpus, gpus=0, wrapper=()):
        """Its GPUs are only Ray's bookkeeping."""
        script = Path(__file__).with_name("node.py")
        return self._start("python", "-P", script, self.address, cpus, gpus, free_port(), wrapper=wrapper)

    def _start(self, program, *arguments, more=None, wrapper=()):
        variables = self._variables | {"PYTHONUNBUFFERED": "1"} | (more or {})
        node = Watched(self._folder, *arguments, variables=variables, program=program, wrapper=wrapper)
        self.callback(node.kill)
        assert node.until(lambda: "Ray runtime started" in node.out.read_text()) is None, node.err.read_text()
        return node
