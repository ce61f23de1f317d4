"""Notices and progress, on standard error. Users' text is shown, never obeyed."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

# Control characters, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LOG_LINES = 15


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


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
def waiting(activity: str) -> Iterator[None]:
    """A spinner on a terminal, and nothing in a log."""
    console = Console(stderr=True)
    if console.is_terminal:
        with console.status(activity):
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
    console, done = Console(stderr=True), 0
    start = last_line = time.monotonic()
    columns = TextColumn(activity), BarColumn(bar_width=20), TextColumn("{task.fields[state]}")
    bar = Progress(*columns, console=console, redirect_stdout=False)
    task = bar.add_task(activity, total=total, state=f"0/{total:,} documents")

    def advance(count: int) -> None:
        nonlocal done, last_line
        if not done + count:  # a job without documents gives no rate
            return
        done, now = done + count, time.monotonic()
        rate = done / max(now - start, 1e-6)
        clock = f"{_duration((total - done) / rate)} left" if done < total else f"took {_duration(now - start)}"
        state = f"{done:,}/{total:,} documents, {rate:,.1f}/s, {clock}"
        bar.update(task, completed=done, state=state)
        if not console.is_terminal and (done in (count, total) or now - last_line > _SECONDS_BETWEEN_LOG_LINES):
            notice(f"{activity}: {state}")
            last_line = now

    if console.is_terminal:
        with bar:
            yield advance
    else:
        yield advance


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
