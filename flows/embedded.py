"""The Prefect API that a command's flow reports to: the user's own, or else a private server on loopback."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.tasks.runtime import notice, turn_off_telemetry, waiting
from saliency_ops.tasks.runtime.janitor import Scratch, scratch_folder
from saliency_ops.tasks.runtime.processes import environment, uncollected, uninterrupted
from saliency_ops.tasks.store.publish import publish


@contextmanager
def prefect_api() -> Iterator[None]:
    """Prefect reads its settings when it is imported, so import flows only inside this."""
    with starting_prefect_api() as connect:
        connect()
        yield


@contextmanager
def starting_prefect_api() -> Iterator[Callable[[], None]]:
    """Gives the call that waits for the server. Do other slow work before it, and import flows after it."""
    _prepare()
    with _chosen_api() as connect:
        yield connect


@contextmanager
def guest_prefect_api() -> Iterator[Callable[[], None]]:
    """The same in someone else's process, whose Prefect is left as it was. Inside their flow, it is that flow's API."""
    import prefect.main  # noqa: F401 (so that the settings and the logging which last are theirs)
    from prefect.context import FlowRunContext, SettingsContext, TaskRunContext, get_settings_context
    from prefect.settings import Settings

    if FlowRunContext.get() or TaskRunContext.get():
        yield lambda: None
        return
    _stop_reporting()  # or a thread of their last flow would take our events to its server
    with (
        _quiet_console(),
        _chosen_api() as connect,
        SettingsContext(profile=get_settings_context().profile, settings=Settings()),
    ):
        yield connect


@contextmanager
def _chosen_api() -> Iterator[Callable[[], None]]:
    if os.environ.get("PREFECT_API_URL"):
        yield _check_reachable
        return
    _mention_ignored_profile()
    with scratch_folder("prefect-") as scratch, socket.create_server(("127.0.0.1", 0)) as listener:
        variables = _variables(scratch.folder, listener, _new_password())
        with environment(variables), _serving(listener, scratch, "ephemeral") as connect:
            yield connect


@contextmanager
def lasting_prefect_api(port: int) -> Iterator[None]:
    """A server that runs schedules and has the UI. Its database is there again the next time."""
    _prepare()
    _mention_ignored_profile()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Pass another --port, or name a running"
            " Prefect server in PREFECT_API_URL."
        ) from None
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / f"saliency-ops/prefect-{port}"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    publish(secret := home / "password", lambda path: path.write_text(_new_password()))
    variables = _variables(home, listener, secret.read_text().strip())
    with (
        listener,
        environment(variables),
        scratch_folder("prefect-") as logs,
        _serving(listener, logs, "lasting") as connect,
    ):
        connect()
        notice(f"Prefect's UI is at http://127.0.0.1:{port}, and its password in {secret}")
        yield


def _prepare() -> None:
    turn_off_telemetry()
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def _quiet_console() -> Iterator[None]:
    def is_shown(record: logging.LogRecord) -> bool:
        return not record.name.startswith("prefect")

    with ExitStack() as stack:
        for handler in logging.getLogger().handlers:
            handler.addFilter(is_shown)
            stack.callback(handler.removeFilter, is_shown)
        yield


def _mention_ignored_profile() -> None:
    """A profile may name a shared server for some other project, so an audit's results never go there unasked."""
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    path = Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml")
    try:
        profiles = tomllib.loads(path.expanduser().read_text("utf-8"))
    except (OSError, ValueError, RuntimeError):  # the last if the user has no home folder
        return
    name = os.environ.get("PREFECT_PROFILE") or profiles.get("active")
    if profiles.get("profiles", {}).get(name, {}).get("PREFECT_API_URL"):
        notice(
            f"Using a private Prefect server, and not the one in your Prefect profile {name!r}. To record runs there,"
            " set the environment variable PREFECT_API_URL to the address that `prefect config view` shows."
        )


def _new_password() -> str:
    """Loopback is open to the machine's other users."""
    return f"saliency:{secrets.token_hex(16)}"


def _variables(home: Path, listener: socket.socket, password: str) -> dict[str, str]:
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home}/prefect.db",
        "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy') or os.environ.get('NO_PROXY', '')}".rstrip(","),
    }


@contextmanager
def _serving(listener: socket.socket, scratch: Scratch, kind: str) -> Iterator[Callable[[], None]]:
    log = scratch.folder / "server.log"
    with log.open("wb") as errors:
        # In a session of its own the server outlasts Ctrl-C, and can record that the flow was interrupted.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "saliency_ops.flows.server", str(listener.fileno()), kind],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )

    def connect() -> None:
        with waiting("Starting Prefect"), uncollected():
            import prefect.flow_engine  # noqa: F401 (seconds of work, done while the server starts)

            assert server.stdout
            if not server.stdout.readline():
                cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise RunError(f"The embedded Prefect server did not start: {cause}")

    try:
        scratch.adopt([psutil.Process(server.pid)])
        yield connect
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

        with ThreadPoolExecutor(1) as thread:  # beside a notebook's event loop, `drain_all` would not wait
            for worker in APILogWorker, EventsWorker:
                thread.submit(worker.drain_all, timeout=2).result()


def _check_reachable() -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise RunError(
                f"The Prefect server in PREFECT_API_URL does not answer ({type(error).__name__}). Start it, or unset"
                " the variable to use an embedded one."
            )
