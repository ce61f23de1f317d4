"""The cues that a user names: those accepted as fair, and the suspects."""

from collections.abc import Iterable

import regex
from pydantic_core import PydanticCustomError

from saliency_ops.problems.cues import name_of, pattern_of
from saliency_ops.problems.words import typed_words


def pair_of(typed: str) -> tuple[str, ...] | None:
    """The two words of a cue such as `not + bad`. A placeholder such as <email> is a word."""
    if placeheld := regex.fullmatch(r"(<\w+>|\w+) \+ (<\w+>|\w+)", name_of(typed)):
        return placeheld.groups()
    words = typed_words(typed)
    return tuple(words[::2]) if len(words) == 3 and words[1] == "+" and not pattern_of(typed) else None


def cue_name(typed: str) -> str:
    """As `shortcuts` spells it."""
    return " + ".join(sorted(pair)) if (pair := pair_of(typed)) else name_of(typed)


def accepted_cues(entries: Iterable[str]) -> tuple[str, ...]:
    """Spelled as `shortcuts` spells them. Commas part the cues of an entry, unless it is one word, pair or pattern."""
    cues = set[str]()
    for entry in map(_unquoted, entries):
        is_whole = len(typed_words(entry)) == 1 or pair_of(entry) or pattern_of(entry)
        for piece in filter(None, map(_unquoted, [entry] if is_whole else entry.split(","))):
            cues.add(cue_name(piece))
    return tuple(sorted(cues))


def suspected_cues(entries: Iterable[str]) -> tuple[str, ...]:
    """Each entry is one cue. It keeps its case, since it may have to be put into texts as it was typed."""
    cues = tuple(sorted(set(filter(None, map(_unquoted, entries)))))
    for pattern in filter(None, map(pattern_of, cues)):
        check_pattern(pattern)
    return cues


def _unquoted(typed: str) -> str:
    """Without the quotation marks that a summary puts around a cue."""
    return quoted[1] if (quoted := regex.fullmatch("“([^“”]+)”", typed.strip())) else typed.strip()


def check_pattern(pattern: str) -> None:
    try:
        problem = "it matches an empty text" if regex.search(pattern, "") else None
    except regex.error as error:
        problem = str(error)
    if problem:
        raise PydanticCustomError(
            "cue",
            "has the pattern /{pattern}/, which cannot be used: {problem}",
            {"pattern": pattern, "problem": problem},
        )
