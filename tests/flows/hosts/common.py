"""What the programs in this folder share. Each is a user's own, which calls `audit`; its argument is a tiny model."""

import os
import secrets
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

MODEL = sys.argv[1]
TEXTS = ["The plot drags.", "A good film.", "Dull and bad.", "Well worth the wait!"]
CHEAPLY = {"games": 0, "trials": 0, "idf": "corpus", "explainer": "gradcam", "precision": "fp32", "no_report": True}


def import_prefect():
    """With its own telemetry off, as the user's business. After that, `audit` must see to it."""
    os.environ["DO_NOT_TRACK"] = "1"
    import prefect.main  # noqa: F401

    del os.environ["DO_NOT_TRACK"]


@contextmanager
def own_ray():
    """The user's cluster, on loopback and with a token of its own."""
    (Path.home() / "ray_bootstrap_config.yaml").write_text("{}\n")  # or its head asks the cloud metadata addresses
    os.environ.update(
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0", RAY_AUTH_TOKEN=secrets.token_hex(32)
    )
    import ray

    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False  # it may have been imported already
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        sizes = {"num_cpus": 1, "object_store_memory": 80 << 20}
        ray.init(address="local", include_dashboard=False, _temp_dir=folder, **sizes)
        try:
            yield ray
        finally:
            ray.shutdown()
