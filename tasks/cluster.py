"""A private Ray cluster on loopback, which calls nobody and leaves nothing behind."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from saliency_ops.tasks.privacy import turn_off_telemetry
from saliency_ops.tasks.processes import environment, uninterrupted

# Ray's sockets lie some 70 bytes below its folder, and a socket's path may have 103.
_LONGEST_TEMP_FOLDER = 16
_OBJECT_STORE_BYTES = 128 << 20  # only descriptions and counts pass through it
_TOKEN = secrets.token_hex(32)  # one per process, since Ray remembers the first that it reads


@contextmanager
def embedded_ray(cpu_count: int, gpu_count: int) -> Iterator[None]:
    turn_off_telemetry()
    temp = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(prefix="ray-", dir=temp if len(temp) <= _LONGEST_TEMP_FOLDER else "/tmp") as home:
        # Ray's head asks the cloud metadata addresses where it is, unless its home folder has this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        with environment({"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}):
            import ray

            others = set(psutil.Process().children(recursive=True))
            try:
                with uninterrupted(), environment({"HOME": home, "PYTHONUSERBASE": site.getuserbase()}):
                    ray.init(
                        address="local",
                        num_cpus=cpu_count,
                        num_gpus=gpu_count,
                        object_store_memory=_OBJECT_STORE_BYTES,
                        include_dashboard=False,
                        log_to_driver=False,
                        logging_level=logging.CRITICAL,
                        _temp_dir=home,
                    )
                yield
            finally:
                with uninterrupted():
                    ours = set(psutil.Process().children(recursive=True)) - others
                    ray.shutdown()
                    _end(ours)


def _end(processes: set[psutil.Process]) -> None:
    """Ray's shutdown does not wait for its agents, or for an actor in the middle of a shard."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=3)


def usable_cores() -> int:
    """Physical cores, within this process's affinity and its container's quota."""
    limits = [psutil.cpu_count(logical=False) or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        limits.append(max(1, quota // period))
    return min(limits)
