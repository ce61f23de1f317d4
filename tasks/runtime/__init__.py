"""What any command needs: the terminal, tables of text, hashes, and care for its own processes."""

from saliency_ops.tasks.runtime.hashing import short_hash
from saliency_ops.tasks.runtime.privacy import NO_TELEMETRY, turn_off_telemetry
from saliency_ops.tasks.runtime.tables import WRITERS, write_table
from saliency_ops.tasks.runtime.terminal import Notices, counted, notice, printable, waiting, writing_results

__all__ = [
    "NO_TELEMETRY", "WRITERS", "Notices", "counted", "notice", "printable", "short_hash", "turn_off_telemetry",
    "waiting", "write_table", "writing_results",
]  # fmt: skip
