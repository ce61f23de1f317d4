"""Notices and progress, on standard error. Users' text is shown, never obeyed."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from saliency_ops.tasks.runtime.processes import uninterrupted

# Control characters, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LOG_LINES = 15
# Where threads work side by side: what this one's lines start with, and on a terminal the display that they share.
_prefix = ContextVar("prefix", default="")
_display = ContextVar[Progress | None]("display", default=None)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def notice(message: str) -> None:
    """In one write, so that the lines of several threads stay whole."""
    print(printable(_prefix.get() + message) + "\n", end="", file=sys.stderr, flush=True)


class Notices:
    """Gives each only once, however many windows it holds for."""

    def __init__(self, is_silent: bool = False) -> None:
        self._given, self._is_silent = set[str](), is_silent

    def give(self, messages: Iterable[str]) -> None:
        for message in messages:
            if message not in self._given and not self._is_silent:
                self._given.add(message)
                notice(message)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def writing_results() -> Iterator[None]:
    """A reader that leaves early, such as `head`, does not cut the command short, and so cannot hide an alert."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def speaking_of(subject: str) -> Iterator[None]:
    """This thread's notices and progress name it."""
    before = _prefix.set(f"{subject}: ")
    try:
        yield
    finally:
        _prefix.reset(before)


@contextmanager
def shared_display() -> Iterator[None]:
    """On a terminal, each spinner and bar of the threads that start within it is a line of one display."""
    if _display.get() or not (console := Console(stderr=True)).is_terminal:
        yield
        return
    with _shown(display := _new_display(console, is_transient=True)):
        before = _display.set(display)
        try:
            yield
        finally:
            _display.reset(before)


@contextmanager
def waiting(activity: str) -> Iterator[None]:
    """A spinner on a terminal, and nothing in a log."""
    if _display.get():
        with _bar(activity, None):
            yield
    elif (console := Console(stderr=True)).is_terminal:
        with _shown(console.status(activity)):
            yield
    else:
        yield


@contextmanager
def progress(activity: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar with rate and time left, or in a log a line now and then. Yields the function that advances it."""
    if not total:
        with waiting(activity):
            yield lambda _: None
        return
    is_log, done = not Console(stderr=True).is_terminal, 0
    start = last_line = time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last_line
        if not done + count:  # a job without documents gives no rate
            return
        done, now = done + count, time.monotonic()
        rate = done / max(now - start, 1e-6)
        clock = f"{duration((total - done) / rate)} left" if done < total else f"took {duration(now - start)}"
        show(done, state := f"{done:,}/{total:,} documents, {rate:,.1f}/s, {clock}")
        is_due = done in (count, total) or now - last_line > _SECONDS_BETWEEN_LOG_LINES
        if is_due if is_log else done == total and _display.get():
            notice(f"{activity}: {state}")
            last_line = now

    with _bar(activity, total) as show:
        yield advance


@contextmanager
def _bar(activity: str, total: int | None) -> Iterator[Callable[[int, str], None]]:
    """Yields the function that shows a count and a state. In a shared display, the bar goes when it is over."""
    display = (shared := _display.get()) or _new_display(Console(stderr=True), is_transient=False)
    task = display.add_task(_prefix.get() + activity, total=total, state=f"0/{total:,} documents" if total else "")
    with ExitStack() as stack:
        if shared:
            stack.callback(display.remove_task, task)
        elif display.console.is_terminal:
            stack.enter_context(_shown(display))
        yield lambda done, state: display.update(task, completed=done, state=state)


@contextmanager
def _shown(display: AbstractContextManager[object]) -> Iterator[None]:
    """A display hides the cursor as it starts, and Ctrl-C just then would leave it hidden."""
    with ExitStack() as stack:
        with uninterrupted():
            stack.enter_context(display)
        yield


def _new_display(console: Console, is_transient: bool) -> Progress:
    columns = TextColumn("{task.description}", markup=False), BarColumn(20), TextColumn("{task.fields[state]}")
    return Progress(*columns, console=console, redirect_stdout=False, transient=is_transient)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
