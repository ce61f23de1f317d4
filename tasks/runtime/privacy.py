"""The settings that keep Ray, Prefect and the Hugging Face libraries from calling out. They are read at import."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from saliency_ops.tasks.runtime.processes import environment

NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}
_ONCE_IMPORTED = [
    ("huggingface_hub.constants", "HF_HUB_DISABLE_TELEMETRY", True),
    ("datasets.config", "HF_UPDATE_DOWNLOAD_COUNTS", False),
]


def turn_off_telemetry() -> None:
    os.environ.update(NO_TELEMETRY)


@contextmanager
def without_telemetry() -> Iterator[None]:
    """For a while, in someone else's process, which may have imported those libraries already."""
    with environment(NO_TELEMETRY), ExitStack() as stack:
        for name, setting, value in _ONCE_IMPORTED:
            if hasattr(module := sys.modules.get(name), setting):
                stack.callback(setattr, module, setting, getattr(module, setting))
                setattr(module, setting, value)
        yield
