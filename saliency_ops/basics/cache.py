"""The product's cache folder."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """Where things that can be made again are kept between runs."""
    if chosen := os.environ.get("SALIENCY_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "saliency-ops"
