"""Temporary copies of the rows and models that an audit from Python is handed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from saliency_ops.tasks.runtime.janitor import scratch_folder

ROWS = "(in memory, from Python)"  # ends the name under which the store records such a corpus
_PREFIX = ".saliency-held-"


@contextmanager
def held_folder(parent: str | None = None) -> Iterator[Path]:
    """Only its owner can enter it, and it goes with its process, even if that is killed."""
    with scratch_folder(_PREFIX, parent) as scratch:
        yield scratch.folder


def is_held(file: Path) -> bool:
    return file.parent.name.startswith(_PREFIX)


def why_gone(cause: str) -> str:
    """The cause of a failed repair, in plain words if it is that such a copy is missing."""
    if ROWS not in cause and _PREFIX not in cause:
        return cause
    what = "rows were" if ROWS in cause else "model or tokenizer was"
    return f"Its {what} passed from Python's memory, and no copy is kept. Retire the run, and call `audit` again."
