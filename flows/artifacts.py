"""What a flow run shows in Prefect's UI. It repeats what the store holds, so failing to show it fails no audit."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import indent
from typing import Any

from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact

from saliency_ops.basics.errors import first_line
from saliency_ops.tasks.runtime import notice
from saliency_ops.tasks.sharing.masking import masked

_SECONDS_BETWEEN_UPDATES = 5


class ProgressBar:
    def __init__(self, description: str) -> None:
        self._description, self._updated_at = description, 0.0
        self._artifact: Any = None

    def show(self, done: int, total: int) -> None:
        if done < total and time.monotonic() - self._updated_at < _SECONDS_BETWEEN_UPDATES:
            return
        self._updated_at, percent = time.monotonic(), 100 * done / total
        description = f"{self._description}: {done:,} of {total:,} documents"
        with _reporting():
            if self._artifact:
                update_progress_artifact(self._artifact, percent, description)
            else:
                self._artifact = create_progress_artifact(percent, description=description)


def show_text(description: str, text: str) -> None:
    """As a block of code, so that no word of a corpus is read as Markdown."""
    with _reporting():
        create_markdown_artifact(indent(masked(text), "    "), description=description)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        notice(f"Prefect did not take an artifact: {first_line(error)}")
