"""The Prefect API that a command's flow reports to: the user's own, or else a private server on loopback."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from saliency_ops.errors import RunError
from saliency_ops.tasks.janitor import Scratch, scratch_folder
from saliency_ops.tasks.privacy import turn_off_telemetry
from saliency_ops.tasks.processes import environment, uninterrupted
from saliency_ops.tasks.terminal import waiting


@contextmanager
def prefect_api() -> Iterator[None]:
    """Prefect reads its settings when it is imported, so import flows only inside this."""
    turn_off_telemetry()
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    if os.environ.get("PREFECT_API_URL"):
        _check_reachable()
        yield
        return
    with scratch_folder("prefect-") as scratch, socket.create_server(("127.0.0.1", 0)) as listener:
        password = f"saliency:{secrets.token_hex(16)}"  # loopback is open to the machine's other users
        variables = {
            "PREFECT_HOME": str(scratch.folder),
            "PREFECT_API_URL": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
            "PREFECT_API_AUTH_STRING": password,
            "PREFECT_SERVER_API_AUTH_STRING": password,
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{scratch.folder}/prefect.db",
            "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(","),
        }
        with environment(variables), _serving(listener, scratch):
            yield


@contextmanager
def _serving(listener: socket.socket, scratch: Scratch) -> Iterator[None]:
    log = scratch.folder / "server.log"
    with log.open("wb") as errors:
        # In a session of its own the server outlasts Ctrl-C, and can record that the flow was interrupted.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "saliency_ops.flows.server", str(listener.fileno())],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    try:
        scratch.adopt([psutil.Process(server.pid)])
        with waiting("Starting Prefect"):
            import prefect.flow_engine  # noqa: F401 (seconds of work, done while the server starts)

            assert server.stdout
            if not server.stdout.readline():
                cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise RunError(f"The embedded Prefect server did not start: {cause}")
        yield
    finally:
        with uninterrupted():
            _stop_reporting()
            server.kill()
            server.communicate()


def _stop_reporting() -> None:
    """Prefect sends logs and events from background threads, which would complain of a server that is gone."""
    if "prefect.flow_engine" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(timeout=2)
        EventsWorker.drain_all(timeout=2)


def _check_reachable() -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise RunError(
                f"The Prefect server in PREFECT_API_URL does not answer ({type(error).__name__}). Start it, or unset"
                " the variable to use an embedded one."
            )
