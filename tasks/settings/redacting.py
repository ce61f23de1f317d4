"""Which private details the store must not hold."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self

import regex
from pydantic import AfterValidator
from pydantic_core import PydanticCustomError

from saliency_ops.redaction.redactor import KINDS, NAME, Redactor
from saliency_ops.tasks.settings.base import Settings, Several, option
from saliency_ops.tasks.settings.cues import check_pattern

# The strings and comments of an SQL condition, and its quoted names, in which an apostrophe starts no string.
_QUOTED = regex.compile(
    r"""(?is)"[^"]*"|\be'(?:\\.|''|[^'])*'|'(?:''|[^'])*'|\$(\w*)\$.*?\$\1\$|--[^\n]*|/\*.*\*/|'.*"""
)
# A string that a bare column is compared with is a whole value, so the redactor can tell whether it is private.
_AFTER_COLUMN = regex.compile(
    r"""(?ir)(?:^|\(|\b(?:and|or|not)\s)\s*(?:[\w.]+|"[^"]*")\s*(?:[=!<>]{1,2}|(?:not\s+)?in\s*\((?:\s*'[^']*'\s*,)*)\s*"""
)
_VALUE_END = regex.compile(r"(?i)\s*(?:$|[,)]|(?:and|or)\b)")
_TIME = regex.compile(r"'(?:\d{4}-\d\d-\d\d(?:[ T][\d:.+\-Z]+)?|\d{1,3} (?:hour|day|week|month|year)s?)?'")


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

    def for_messages(self) -> Redactor:
        """An error may quote --where, with its pieces of details."""
        if not (redactor := self.redactor()):
            return redactor
        pieces = (f"hidden={regex.escape(each[0])}" for each in _pieces(getattr(self, "where", None) or ""))
        return Redactor(redactor.kinds, (*redactor.patterns, *pieces))

    def recordable(self) -> Self:
        """As a store or Prefect may keep them, since a filter or a pattern may spell out what is to be hidden."""
        if not (redactor := self.redactor()):
            return self
        changes: dict[str, object] = {"redact_pattern": tuple(map(_withheld, self.redact_pattern))}
        if where := getattr(self, "where", None):
            for piece in reversed(list(_pieces(where))):
                stand_in = "" if piece[0].startswith(("--", "/*")) else "'<hidden>'"
                where = where[: piece.start()] + stand_in + where[piece.end() :]
            changes["where"] = redactor(where)
        return self.model_copy(update=changes)


def as_plain_text(pattern: str) -> str:
    """Roughly what a pattern matches, if it spells out its values."""
    return regex.sub(r"\\[bBs][*+?]?|[\^$]", " ", pattern).replace("\\", "")


def _pieces(where: str) -> Iterator[regex.Match[str]]:
    """The strings and comments that may hold a piece of a detail, such as '%jane@exa%', which no redactor knows."""
    for each in _QUOTED.finditer(where):
        is_whole = _AFTER_COLUMN.match(where, 0, each.start()) and _VALUE_END.match(where, each.end())
        is_plain_value = is_whole and each[0].startswith("'") and "@" not in each[0]
        if not (each[0].startswith('"') or is_plain_value or _TIME.fullmatch(each[0])):
            yield each


def _withheld(entry: str) -> str:
    name, _, pattern = entry.partition("=")
    texts = as_plain_text(pattern), *regex.split(r"[|()]|\?:", as_plain_text(pattern))
    return f"{name}=<{name}>" if any(regex.search(pattern, text.strip()) for text in texts) else entry
