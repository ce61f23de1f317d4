"""A record of each invocation's work on a run, kept fresh while it lasts. No result rests on it."""

import os
import socket
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

import psutil
from pydantic import BaseModel, Field

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.tasks.store import paths
from saliency_ops.tasks.store.store import Store

_SECONDS_BETWEEN_BEATS = 15
_LONGEST_SILENCE = timedelta(minutes=2)


class StageTime(BaseModel):
    seconds: float = 0
    job_count: int = 0
    worker_seconds: float = 0  # of its own jobs
    token_count: int = 0  # of the documents that it explained
    # The pool's running totals at its start and its end, which count every window's and every stage's jobs.
    ready_seconds: tuple[float, float] = (0, 0)
    busy_seconds: tuple[float, float] = (0, 0)


class Attempt(BaseModel):
    run_id: str | None = None  # until the corpus is read
    host: str = Field(default_factory=socket.gethostname)
    pid: int = Field(default_factory=os.getpid)
    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    seen_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    state: Literal["running", "done", "failed", "interrupted"] = "running"
    error: str | None = None
    explained_count: int = 0
    explaining_seconds: float = 0
    stages: dict[str, StageTime] = {}
    is_worth_keeping: bool = Field(default=True, exclude=True)

    def is_live(self) -> bool:
        is_gone = self.host == socket.gethostname() and not psutil.pid_exists(self.pid)
        return self.state == "running" and not is_gone and datetime.now(UTC) - self.seen_at < _LONGEST_SILENCE


class Recorder:
    def __init__(self, store: Store, folder: str) -> None:
        self.attempt, self._store, self._lock = Attempt(), store, threading.Lock()
        self.path = paths.record(folder, uuid.uuid4().hex)

    def save(self) -> None:
        """A store that cannot be written is for the work itself to report."""
        with self._lock, suppress(OSError):
            self.attempt.seen_at = datetime.now(UTC)
            if self.attempt.is_worth_keeping:
                self._store.publish_record(self.path, self.attempt, replace=True)
            else:
                self._store.delete([self.path])

    def beat(self, stop: threading.Event) -> None:
        while not stop.wait(_SECONDS_BETWEEN_BEATS):
            self.save()


@contextmanager
def recorded(store: Store, folder: str = paths.ATTEMPTS) -> Iterator[Recorder]:
    recorder, stop = Recorder(store, folder), threading.Event()
    attempt = recorder.attempt
    recorder.save()
    threading.Thread(target=recorder.beat, args=[stop], daemon=True).start()
    try:
        yield recorder
        attempt.state = "done"
    except BaseException as error:
        attempt.state, attempt.error = (
            ("failed", first_line(error)) if isinstance(error, Exception) else ("interrupted", None)
        )
        attempt.is_worth_keeping = bool(attempt.run_id) or not isinstance(error, InputError)
        raise
    finally:
        stop.set()
        recorder.save()


def read_attempts(store: Store, folder: str = paths.ATTEMPTS) -> dict[str, Attempt]:
    """By path, the oldest first."""
    found = store.read_records(store.list(folder), Attempt, skip_damaged=True)
    return dict(sorted(found.items(), key=lambda item: item[1].started_at))
