"""Erasing, verifying and pruning each decide what to rewrite or delete from what they find, so they take turns.

A command says that it is at work, and then looks for another that has said so. Of two, at least one sees the other.
A turn ends with its command: at once on the same machine, and after two minutes of silence on another.
"""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from saliency_ops.tasks.runtime import Notices
from saliency_ops.tasks.store import Attempt, Store, paths, read_attempts, recorded

ERASURE, VERIFY, PRUNE = "erasure", "verify", "prune"
_LONGEST_PAUSE = 2  # seconds; drawn at random, so that two that have both given way do not meet again
_has_turn = ContextVar("has_turn", default=False)


@contextmanager
def turn(store: Store, work: str) -> Iterator[None]:
    """Waits until no other command has one. A turn within a turn is part of it."""
    if _has_turn.get():
        yield
        return
    notices = Notices()
    while True:
        with recorded(store, paths.turns(work)) as recorder:
            recorder.attempt.is_worth_keeping = False
            found = read_attempts(store, paths.TURNS)
            live = {path: each for path, each in found.items() if each.is_live()}
            store.delete(found.keys() - live.keys())
            if not (others := {path: each for path, each in live.items() if path != recorder.path}):
                token = _has_turn.set(True)
                try:
                    yield
                finally:
                    _has_turn.reset(token)
                return
        _pause(others, notices)


def wait_for_prune(store: Store) -> None:
    """Call it after saving an attempt. A prune spares what that says, unless it has already chosen what to delete."""
    notices = Notices()
    while live := {path: each for path, each in read_attempts(store, paths.turns(PRUNE)).items() if each.is_live()}:
        _pause(live, notices)


def _pause(others: dict[str, Attempt], notices: Notices) -> None:
    notices.give(
        f"Waiting for the {paths.name_of(paths.folder_of(path))} that process {each.pid} on {each.host} is running."
        for path, each in others.items()
    )
    time.sleep(random.uniform(0, _LONGEST_PAUSE))
