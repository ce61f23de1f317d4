"""One more node of a Ray cluster on loopback, added as `ray.cluster_utils` does it, but in a process of its own."""

import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

address, cpus, gpus, agent_port = sys.argv[1:]
sizes = {"num_cpus": int(cpus), "num_gpus": int(gpus), "object_store_memory": 80 << 20}
ports = {"dashboard_agent_listen_port": int(agent_port), "min_worker_port": 0, "max_worker_port": 0}
ports["node_manager_port"] = 0
node = Node(RayParams(gcs_address=address, node_ip_address="127.0.0.1", **sizes, **ports), head=False)
print("Ray runtime started", flush=True)
signal.pause()
