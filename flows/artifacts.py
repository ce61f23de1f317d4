"""What a flow run shows in Prefect's UI. It repeats what the store holds, so failing to show it fails no audit."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from textwrap import indent
from typing import Any

from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

from saliency_ops.basics.errors import first_line
from saliency_ops.tasks.audit.timing import StageRow
from saliency_ops.tasks.pool.jobs import Ending, Job, Watcher
from saliency_ops.tasks.runtime import notice
from saliency_ops.tasks.sharing.masking import masked

_SECONDS_BETWEEN_UPDATES = 5


class ProgressBar(Watcher):
    """It passes on all that it is told."""

    def __init__(self, description: str, other: Watcher) -> None:
        self._description, self._other = description, other
        self._done, self._total, self._updated_at = 0, 0, 0.0
        self._artifact: Any = None

    def begin(self, doc_count: int) -> None:
        self._other.begin(doc_count)
        self._done, self._total = 0, doc_count
        self._show()

    def finish(self, job: Job, ending: Ending) -> None:
        self._other.finish(job, ending)
        self._done += job.doc_count
        self._show()

    def _show(self) -> None:
        done, total = self._done, self._total
        if not total or (done < total and time.monotonic() - self._updated_at < _SECONDS_BETWEEN_UPDATES):
            return
        self._updated_at, percent = time.monotonic(), 100 * done / total
        description = f"{self._description}: {done:,} of {total:,} documents"
        with _reporting():
            if self._artifact:
                update_progress_artifact(self._artifact, percent, description)
            else:
                self._artifact = create_progress_artifact(percent, description=description)


def show_stages(description: str, rows: Sequence[StageRow]) -> None:
    with _reporting():
        create_table_artifact(list(map(asdict, rows)), description=description)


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
