"""A run's model, loaded when a page first needs it. Only the last one is kept."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.models.source import Source
from saliency_ops.tasks.audit.nodes import Setup
from saliency_ops.tasks.audit.run import Run, requested_runs
from saliency_ops.tasks.explorer.runs import ShownRun
from saliency_ops.tasks.runtime.held import is_held

if TYPE_CHECKING:
    from saliency_ops.tasks.audit.worker import Worker

_MOST_WAITING = 3  # so that a slow model leaves the server threads for the other pages


class Models:
    def __init__(self, allows_code: bool) -> None:
        self._allows_code, self._lock = allows_code, threading.Lock()
        self._queue = threading.BoundedSemaphore(_MOST_WAITING)
        self._loaded: tuple[Setup, Worker] | None = None

    @contextmanager
    def lent(self, shown: ShownRun, explainer: str = "") -> Iterator[tuple["Worker", Run]]:
        """The model as an audit's worker holds it, with the run as the command that asked for this explainer did."""
        if not (runs := requested_runs(shown.shelf.store, shown.run_id)):
            raise RunError("The store does not say where this run's model is. Run its audit again.")
        run = next((each for each in runs if any(own.spec == explainer for own in each.explainers)), runs[0])
        pinned = filter(None, (run.resolved.model, run.resolved.decoder))
        if not self._allows_code and any(_is_code(each.source) for each in pinned):
            raise InputError(
                "This model is a function, a pickle or comes with code, and loading it runs whatever the store names."
                " If you trust the store, start `saliency explore` with --allow-code."
            )
        # In fp32, which is right on any processor, and by today's version of each explainer.
        setup = replace(Setup.of(run), precision="fp32", versions={})
        if not self._queue.acquire(blocking=False):
            raise RunError("The model is still busy with earlier texts. Try again in a moment.")
        with ExitStack() as turn, self._lock:
            turn.callback(self._queue.release)
            if self._loaded is None or self._loaded[0] != setup:
                self._loaded = None  # so that two are never in memory
                self._loaded = setup, _load(setup)
            self._loaded[1].take_student(run)
            yield self._loaded[1], run


def _is_code(source: Source | None) -> bool:
    if source is None:
        return False
    return bool(source.function or source.runs_code or source.allows_pickle) or any(
        map(_is_code, (source.base, source.tokenizer))
    )


def _load(setup: Setup) -> "Worker":
    from saliency_ops.tasks.audit.worker import Worker

    source = setup.resolved.model.source
    if is_held(source.folder) or is_held(source.folder / "model"):
        raise RunError("This model was passed from Python's memory, and no copy of it is kept.")
    try:
        return Worker(setup)
    except (RunError, InputError, OSError) as error:
        raise RunError(f"The model cannot be loaded here. {first_line(error.__cause__ or error)}") from error
