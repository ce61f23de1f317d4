"""Users' text and numbers as the page shows them. The templates have these as filters."""

import re

from saliency_ops.tasks.runtime import printable
from saliency_ops.tasks.sharing.masking import masked

LONGEST_DETAIL = 2_000  # characters; a contact detail that starts before a cut must be seen whole


def clipped(text: str, length: int = 60) -> str:
    """Short, and without contact details."""
    return shortened(masked(text[: length + LONGEST_DETAIL]), length)


def shortened(text: str, length: int) -> str:
    shown = visible(text[: length + 1])
    return shown if len(shown) <= length else f"{shown[: length - 1]}…"


def visible(text: str) -> str:
    """Control characters are spelled out, except for line breaks."""
    return "\n".join(printable(line) for line in re.split("\r\n?|\n", text.replace("\t", " ")))


def share(fraction: float | None) -> str:
    """A percentage that is 0 or 100 only if it is exactly so."""
    shown = figures(fraction, ".1%").replace(".0%", "%")
    return shown if fraction in (0, 1) else {"0%": "under 0.1%", "100%": "over 99.9%"}.get(shown, shown)


def figures(number: float | None, style: str) -> str:
    return "" if number is None else format(number, style)
