"""Fails unless the installed package has every file of the checkout's, and each of its modules imports."""

import importlib
import sys
from pathlib import Path

from saliency_ops.tasks.runtime import turn_off_telemetry

turn_off_telemetry()
root, installed = Path(__file__).parents[1], Path(sys.modules["saliency_ops"].__path__[0])
assert installed.is_relative_to(sys.prefix), f"saliency_ops was imported from {installed}"
for folder in ("saliency_ops", "flows", "tasks", "sql"):
    assert folder == "saliency_ops" or not installed.with_name(folder).exists(), f"{folder} is installed at the top"
    for path in (root / folder).rglob("*.*"):
        if path.suffix in (".py", ".sql", ".parquet", ".css", ".js"):
            inside = path.relative_to(root / "saliency_ops" if folder == "saliency_ops" else root)
            assert (installed / inside).is_file(), f"{inside} is missing from the package"
            if path.suffix == ".py" and path.stem != "__init__":
                importlib.import_module(".".join(["saliency_ops", *inside.with_suffix("").parts]))
