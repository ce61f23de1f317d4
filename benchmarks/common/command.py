"""The `saliency` command, as the benchmarks run it."""

import subprocess
import sys
from pathlib import Path

SALIENCY = Path(sys.executable).with_name("saliency")
IS_NEWEST_RUN = "run_id = (select arg_max(run_id, created_at) from runs)"


def run_audit(corpus: Path, model: str | Path, store: Path, *options: str) -> None:
    """Its summary goes to stderr, so that stdout holds only the benchmark's own figures."""
    command = [SALIENCY, "audit", corpus, f"--model={model}", f"--store={store}", *options]
    subprocess.run(command, check=True, stdout=sys.stderr)
