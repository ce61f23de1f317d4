"""The Ray cluster: a private one on loopback, which calls nobody and leaves nothing behind, or the user's own."""

import ipaddress
import logging
import os
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.tasks.runtime import turn_off_telemetry
from saliency_ops.tasks.runtime.janitor import scratch_folder
from saliency_ops.tasks.runtime.processes import environment, handlers_kept, uninterrupted

# Ray's sockets lie some 70 bytes below its folder, and a socket's path may have 103.
_LONGEST_TEMP_FOLDER = 16
_OBJECT_STORE_BYTES = 128 << 20  # only descriptions and counts pass through it
_MAY_LEAVE_LOOPBACK = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # despite its name, also on Linux; read at import
# Ray would run its workers at nice 15, where any other busy program starves them.
_OWN_PRIORITY = {"RAY_worker_niceness": "0"}
# They serve an autoscaler, the dashboard and the forwarding of logs. `ray.init` has no option to leave them out.
_UNUSED_SERVICES = ("start_monitor", "start_api_server", "start_log_monitor")
_SECONDS_TO_CONNECT = 10
_TOKEN = secrets.token_hex(32)


@contextmanager
def embedded_ray(cpu_count: int, gpu_count: int) -> Iterator[None]:
    turn_off_telemetry()
    parent = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP_FOLDER else "/tmp"
    with scratch_folder("ray-", parent) as scratch, _with_own_token(), _on_loopback():
        import ray

        # Ray's head asks the cloud metadata addresses where it is, unless its home folder has this file.
        (scratch.folder / "ray_bootstrap_config.yaml").write_text("{}\n")
        others = set(psutil.Process().children())
        try:
            home = {"HOME": str(scratch.folder), "PYTHONUSERBASE": site.getuserbase()}
            with uninterrupted(), environment(home | _OWN_PRIORITY), _without_unused_services(), _in_time():
                ray.init(
                    address="local",
                    num_cpus=cpu_count,
                    num_gpus=gpu_count,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=str(scratch.folder),
                )
                scratch.adopt(_processes_in(scratch.folder, others))
            yield
        finally:
            with uninterrupted():
                # Ray's shutdown does not wait for its agents, or for an actor in the middle of a shard.
                scratch.adopt(_processes_in(scratch.folder, others))
                ray.shutdown()


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """From one of the cluster's own nodes. Ray finds the token in RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray."""
    turn_off_telemetry()
    is_local = False
    if address != "auto":
        host, _, port = address.rpartition(":")
        try:
            with socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT) as connection:
                peer = connection.getpeername()[0]
        except OSError as error:  # Ray itself would try for minutes
            raise RunError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None
        is_local = ipaddress.ip_address(peer).is_loopback and _MAY_LEAVE_LOOPBACK not in os.environ
    import ray

    try:
        try:
            with handlers_kept(), _on_loopback() if is_local else nullcontext():
                ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
        except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise RunError(
                f"The Ray cluster at {address} cannot be joined: {first_line(error).rstrip('.')}. This needs one of its"
                " nodes, and its token in RAY_AUTH_TOKEN; from outside, pass --address http://HOST:8265."
            ) from error
        yield
    finally:
        with uninterrupted():
            ray.shutdown()


def is_connected() -> bool:
    """Whether the program that calls us has started or joined a cluster itself."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def check_connected_to(address: str) -> None:
    import ray

    if address not in ("auto", own := ray.get_runtime_context().gcs_address):
        raise InputError(f"This process is connected to the Ray cluster at {own}, and cannot join {address} too.")


@contextmanager
def _in_time() -> Iterator[None]:
    """Ray gives its node 30 seconds to start, and then raises a bare Exception."""
    try:
        yield
    except Exception as error:
        if "timed out during startup" not in str(error):
            raise
        raise RunError(
            "Ray timed out during startup, as it may on a busy machine. Run the command again, or pass --workers 0."
        ) from error


@contextmanager
def _without_unused_services() -> Iterator[None]:
    """They are half of Ray's start. A release of Ray that names them otherwise just starts them."""
    from ray._private.node import Node

    with ExitStack() as stack:
        for name in _UNUSED_SERVICES:
            stack.enter_context(patch.object(Node, name, create=True))
        yield


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Ray may have been imported already, or be used later for a real cluster. Its own processes read the variable."""
    from ray._private import ray_constants

    with environment({_MAY_LEAVE_LOOPBACK: "0"}), patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        yield


@contextmanager
def _with_own_token() -> Iterator[None]:
    """Ray remembers the first token and mode that it reads, which may be those of the user's own cluster."""
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    def read_again() -> None:
        AuthenticationTokenLoader.instance().reset_cache()
        Config.initialize("")

    try:
        with environment({"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}):
            read_again()
            yield
    finally:
        read_again()


def _processes_in(folder: Path, others: set[psutil.Process]) -> Iterator[psutil.Process]:
    """Ray's own, with their descendants. The program that calls us may have started others meanwhile."""
    for child in set(psutil.Process().children()) - others:
        with suppress(psutil.Error):
            if any(str(folder) in argument for argument in child.cmdline()):
                yield from [child, *child.children(recursive=True)]


def usable_cores() -> int:
    """Physical cores, within this process's affinity and its container's quota."""
    limits = [psutil.cpu_count(logical=False) or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(max(1, quota // period))
    return min(limits)
