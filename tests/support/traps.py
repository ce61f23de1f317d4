"""An explainer that waits, or kills its process at certain texts, so that a fault comes at a known moment."""

import os
import time
from pathlib import Path

from saliency_ops.plugin import Attribution, Needs, explainer

# It knows them by their lengths, which no review has.
WAITS, KILLS = "good " * 201, "good " * 202


@explainer(version=1, needs=lambda *_: Needs(hidden=frozenset({0})))
def trapped(batch):
    counts, trap = {len(example) - 2 for example in batch.examples}, Path(os.environ["TRAP"])
    if 201 in counts and trap.exists():
        (trap / str(os.getpid())).touch()
        while trap.exists():
            time.sleep(0.1)
    if 202 in counts:
        os._exit(1)
    return Attribution(batch.trace.saliency(0).relu())


class Trap:
    def __init__(self, folder):
        self.path = folder / "trap"
        (info := folder / "plugins" / "traps-1.0.dist-info").mkdir(parents=True)
        (info.parent / "traps.py").write_text(Path(__file__).read_text())
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: traps\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[saliency_ops.explainers]\ntrapped = traps:trapped\n")
        self.path.mkdir()

    def caught(self):
        """The ids of the processes that have waited."""
        return sorted(int(path.name) for path in self.path.glob("*"))

    def open(self):
        self.path.rename(self.path.with_name("sprung"))
