"""Names of classes and columns, matched as people type them."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache


def fold(name: str) -> str:
    """The form in which names are compared."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def by_name(label: str, classes: Sequence[str]) -> str | None:
    """The class that a label names, or None if it names none or several.

    Case does not matter, and one synonym is enough: "Tabby" names ImageNet's "tabby, tabby cat".
    """
    whole, synonyms = _spellings(tuple(classes))
    found = [label] if label in classes else whole.get(fold(label)) or synonyms.get(fold(label.rstrip(".")), [])
    return found[0] if len(found) == 1 else None


@lru_cache(1)
def _spellings(classes: tuple[str, ...]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    whole, synonyms = dict[str, list[str]](), dict[str, list[str]]()
    for name in classes:
        whole.setdefault(fold(name), []).append(name)
        for synonym in set(map(fold, name.split(", "))):
            synonyms.setdefault(synonym, []).append(name)
    return whole, synonyms
