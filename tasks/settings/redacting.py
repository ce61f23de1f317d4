"""Which private details the store must not hold."""

from collections.abc import Iterable
from typing import Annotated, Self

import regex
from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from saliency_ops.redaction.redactor import KINDS, NAME, Redactor
from saliency_ops.tasks.settings.base import Settings, Several, option
from saliency_ops.tasks.settings.cues import check_pattern


def _kinds(entries: Iterable[str]) -> tuple[str, ...]:
    named = {piece.strip().lower() for entry in entries for piece in entry.split(",")}
    if named - {*KINDS, "all"}:
        raise PydanticCustomError("kind", f"should be some of {', '.join(KINDS)}, or all")
    return tuple(kind for kind in KINDS if kind in named or "all" in named)


def _patterns(entries: Iterable[str]) -> tuple[str, ...]:
    for entry in entries:
        if not regex.match(f"{NAME}=", entry):
            raise PydanticCustomError("pattern", r"should be NAME=REGEX with a name in lower case, as in order=A-\d+")
        check_pattern(entry.partition("=")[2])
    return tuple(sorted(set(entries)))


class Redacting(Settings):
    redact: Annotated[Several, AfterValidator(_kinds)] = option(
        (),
        "KIND,...",
        "the model reads these, and the store holds placeholders: email, phone, card, iban, ip, url or all",
    )
    redact_pattern: Annotated[Several, AfterValidator(_patterns)] = option(
        (), "NAME=REGEX", "also store what matches this as the placeholder <NAME>"
    )

    def redactor(self) -> Redactor:
        return Redactor(self.redact, self.redact_pattern)

    def recordable(self) -> Self:
        """As a store or Prefect may keep them, since a filter or a pattern may spell out what is to be hidden."""
        if not (redactor := self.redactor()):
            return self
        changes: dict[str, object] = {"redact_pattern": tuple(map(_withheld, self.redact_pattern))}
        if where := getattr(self, "where", None):
            changes["where"] = redactor(where)
        return self.model_copy(update=changes)


def as_plain_text(pattern: str) -> str:
    """Roughly what a pattern matches, if it spells out its values."""
    return regex.sub(r"\\[bBs][*+?]?|[\^$]", " ", pattern).replace("\\", "")


def _withheld(entry: str) -> str:
    name, _, pattern = entry.partition("=")
    texts = as_plain_text(pattern), *regex.split(r"[|()]|\?:", as_plain_text(pattern))
    return f"{name}=<{name}>" if any(regex.search(pattern, text.strip()) for text in texts) else entry
