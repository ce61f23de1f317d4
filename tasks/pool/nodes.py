"""A cluster's nodes: what a worker takes of one, and how many workers there is room for."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.pool.cluster import usable_cores
from saliency_ops.tasks.settings import Working

_CORES_PER_WORKER = 4  # not one each, since every worker holds its own copy of the model


@dataclass(frozen=True)
class Shape:
    cpus: int
    gpus: float
    size: int | None  # on a joined cluster an upper limit, if there is one
    is_elastic: bool
    variables: dict[str, str]

    @classmethod
    def on_this_machine(cls, settings: Working, gpu_count: int) -> "Shape":
        share = settings.gpus_per_worker
        if share and not gpu_count:
            raise InputError("--gpus-per-worker asks for a GPU, and this machine has none that torch can use.")
        gpu_count = 0 if share == 0 else gpu_count
        room = gpu_count * int(1 / (share or 1)) or max(1, usable_cores() // _CORES_PER_WORKER)
        size = settings.workers or room
        if share and size > room:
            raise InputError(f"--workers {size} is more than the {room} that fit with --gpus-per-worker {share:g}.")
        # More workers than GPUs share them. Ray counts in ten-thousandths, so the share is rounded down.
        share = share or (10_000 // math.ceil(size / gpu_count) / 10_000 if gpu_count else 0)
        threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, usable_cores() // size))
        variables = {"HOME": str(Path.home()), "OMP_NUM_THREADS": threads, "RAYON_NUM_THREADS": threads}
        return cls(1, share, size, False, variables | _about_gpus(share))

    @classmethod
    def on_the_cluster(cls, settings: Working) -> "Shape":
        resources = [node["Resources"] for node in live_nodes()]
        share = settings.gpus_per_worker
        share = float(any(each.get("GPU") for each in resources)) if share is None else share
        smallest = min((int(each["CPU"]) for each in resources if each.get("CPU", 0) >= 1), default=1)
        cpus = 1 if share else min(_CORES_PER_WORKER, smallest)
        return cls(cpus, share, settings.workers, True, {"RAYON_NUM_THREADS": str(cpus)} | _about_gpus(share))

    def __str__(self) -> str:
        return f"a worker with {self.cpus} CPU and {self.gpus:g} GPU"

    def resources(self) -> dict[str, float]:
        return {"num_cpus": self.cpus, "num_gpus": self.gpus}

    def room_on(self, node: dict[str, Any]) -> int:
        by_cpus = int(node["Resources"].get("CPU", 0) // self.cpus)
        return min(by_cpus, int(node["Resources"].get("GPU", 0)) * int(1 / self.gpus)) if self.gpus else by_cpus

    def room(self) -> int:
        """How many workers there can be just now. A cluster that has none yet is expected to add one."""
        return self.size or sum(map(self.room_on, live_nodes())) or 1

    def count(self, job_count: int) -> int:
        """How many workers to ask for. One more than fit makes an autoscaler add a node."""
        if not self.is_elastic:
            return self.size or 1
        return min(job_count, self.size or sum(map(self.room_on, live_nodes())) + 1)


def live_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


def on_node(node_id: str, function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function there, even if the node is full. The call fails if the node is gone."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    there = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return ray.remote(_call).options(num_cpus=0, max_retries=0, scheduling_strategy=there).remote(function, arguments)


def _call(function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    return function(*arguments)


def _about_gpus(share: float) -> dict[str, str]:
    return {"SALIENCY_GPU_SHARE": str(share)} | ({} if share else {"CUDA_VISIBLE_DEVICES": ""})
