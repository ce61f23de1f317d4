"""Changes to this process that are undone on the way out."""

import gc
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_TO_CLEAN_UP = 20


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def uncollected() -> Iterator[None]:
    """For large imports. What they build stays, so it is not searched for garbage, meanwhile or later."""
    was_enabled, module_count = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > module_count:
            gc.freeze()
        if was_enabled:
            gc.enable()


@contextmanager
def unfrozen() -> Iterator[None]:
    """In someone else's process. `uncollected` spares all objects, and so would never let their models be freed."""
    was_frozen = gc.get_freeze_count()
    try:
        yield
    finally:
        if not was_frozen:
            gc.unfreeze()


def interrupt_on_signals() -> None:
    """Ctrl-C, SIGTERM and a closed terminal all raise KeyboardInterrupt, but only once while its clean-up runs."""
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_TO_CLEAN_UP:
            last = time.monotonic()
            raise KeyboardInterrupt

    _handle_signals(interrupt)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back those signals until the end: starting and stopping processes must not be left half done."""
    held: list[int] = []
    before = _handle_signals(lambda number, _: held.append(number))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


@contextmanager
def handlers_kept() -> Iterator[None]:
    """For a library that installs its own for those signals, and leaves them there."""
    before = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            if handler is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)


def _handle_signals(handler: Callable[[int, Any], object]) -> dict[int, Any]:
    """Returns the earlier handlers. A signal that is ignored, as under nohup, stays so."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    return {number: signal.signal(number, handler) for number in heeded}
