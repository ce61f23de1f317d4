"""The errors that are shown as a plain message, with no traceback, and helpers for writing such messages."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES = 40  # enough for every explainer, but not for ImageNet's thousand classes


class InputError(ValueError):
    """A file, model or option cannot be used. The message names the cause and what to do."""


class RowError(InputError):
    """The model cannot be given one of some rows. An audit finds that row, and goes on without it."""

    def __init__(self, message: str, unquoted: str = "") -> None:
        super().__init__(message)
        self.unquoted = unquoted or message  # without what the user's own code said, which may quote any part of a text


class RunError(RuntimeError):
    """The input was fine, but the work could not be finished."""


class TooManyFailed(RunError):
    """More rows failed than the audit allows."""


class Alert(Exception):
    """The work is done, and has found something that someone should look at."""


def choices(typed: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, and the others."""
    names = list(valid)
    nearest = get_close_matches(str(typed), names, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    others = f", and {len(names) - _MOST_CHOICES:,} more" if len(names) > _MOST_CHOICES else ""
    return f"{hint}Choose from: {', '.join(names[:_MOST_CHOICES])}{others}."


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
