"""Markup in which every string is text, unless it was made here."""

import re
from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from saliency_ops.tasks.masking import masked
from saliency_ops.tasks.terminal import printable


class Html(str):
    """Finished markup."""


Content: TypeAlias = str | Iterable["Content"] | None


def markup(*parts: Content) -> Html:
    return Html("".join(map(_markup, parts)))


def tag(name: str, /, *content: Content, **attributes: object) -> Html:
    """`name` may end in classes, as in "p.note". An attribute that is None or False is left out."""
    name, *classes = name.split(".")
    given = {"class": " ".join(classes) or None} | {key.replace("_", "-"): each for key, each in attributes.items()}
    opening = "".join(
        f' {key}="{escape(_visible(str(each)))}"'
        for key, each in given.items()
        if each is not None and each is not False
    )
    return Html(f"<{name}{opening}>" + ("" if name in ("img", "meta", "link") else f"{markup(*content)}</{name}>"))


def clipped(text: str, length: int = 60) -> str:
    """Users' text as the page may show it: short, and without contact details."""
    return shortened(masked(text[: length + 2000]), length)


def shortened(text: str, length: int) -> str:
    """Short, and with its control characters spelled out."""
    shown = _visible(text[: length + 1])
    return shown if len(shown) <= length else f"{shown[: length - 1]}…"


def _markup(part: Content) -> str:
    if isinstance(part, Html):
        return part
    return escape(_visible(part), quote=False) if isinstance(part, str) else markup(*part or ())


def _visible(text: str) -> str:
    return "\n".join(printable(line) for line in re.split("\r\n?|\n", text.replace("\t", " ")))
