"""The Ray cluster: a private one on loopback, which calls nobody and leaves nothing behind, or the user's own."""

import ipaddress
import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from saliency_ops.basics.errors import RunError, first_line
from saliency_ops.tasks.runtime import turn_off_telemetry
from saliency_ops.tasks.runtime.janitor import scratch_folder
from saliency_ops.tasks.runtime.processes import environment, uninterrupted

# Ray's sockets lie some 70 bytes below its folder, and a socket's path may have 103.
_LONGEST_TEMP_FOLDER = 16
_OBJECT_STORE_BYTES = 128 << 20  # only descriptions and counts pass through it
_MAY_LEAVE_LOOPBACK = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # despite its name, also on Linux; read at import
# Ray would run its workers at nice 15, where any other busy program starves them.
_OWN_PRIORITY = {"RAY_worker_niceness": "0"}
# They serve an autoscaler, the dashboard and the forwarding of logs. `ray.init` has no option to leave them out.
_UNUSED_SERVICES = ("start_monitor", "start_api_server", "start_log_monitor")
_SECONDS_TO_CONNECT = 10
_TOKEN = secrets.token_hex(32)  # one per process, since Ray remembers the first that it reads


@contextmanager
def embedded_ray(cpu_count: int, gpu_count: int) -> Iterator[None]:
    turn_off_telemetry()
    parent = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP_FOLDER else "/tmp"
    with scratch_folder("ray-", parent) as scratch, environment({"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}):
        _stay_on_loopback()
        import ray

        # Ray's head asks the cloud metadata addresses where it is, unless its home folder has this file.
        (scratch.folder / "ray_bootstrap_config.yaml").write_text("{}\n")
        others = _descendants()
        try:
            home = {"HOME": str(scratch.folder), "PYTHONUSERBASE": site.getuserbase()}
            with uninterrupted(), environment(home | _OWN_PRIORITY), _without_unused_services():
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
                scratch.adopt(_descendants() - others)
            yield
        finally:
            with uninterrupted():
                # Ray's shutdown does not wait for its agents, or for an actor in the middle of a shard.
                scratch.adopt(_descendants() - others)
                ray.shutdown()


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """From one of the cluster's own nodes. Ray finds the token in RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray."""
    turn_off_telemetry()
    if address != "auto":
        host, _, port = address.rpartition(":")
        try:
            with socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT) as connection:
                peer = connection.getpeername()[0]
        except OSError as error:  # Ray itself would try for minutes
            raise RunError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None
        if ipaddress.ip_address(peer).is_loopback:
            os.environ.setdefault(_MAY_LEAVE_LOOPBACK, "0")
    import ray

    try:
        try:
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


@contextmanager
def _without_unused_services() -> Iterator[None]:
    """They are half of Ray's start. A release of Ray that names them otherwise just starts them."""
    from ray._private.node import Node

    with ExitStack() as stack:
        for name in _UNUSED_SERVICES:
            stack.enter_context(patch.object(Node, name, create=True))
        yield


def _stay_on_loopback() -> None:
    os.environ[_MAY_LEAVE_LOOPBACK] = "0"
    from ray._private import ray_constants

    if ray_constants.ENABLE_RAY_CLUSTER:
        raise RunError(f"Ray was imported without {_MAY_LEAVE_LOOPBACK}=0, and would listen beyond loopback.")


def _descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def usable_cores() -> int:
    """Physical cores, within this process's affinity and its container's quota."""
    limits = [psutil.cpu_count(logical=False) or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(max(1, quota // period))
    return min(limits)
