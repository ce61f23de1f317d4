"""The words that a user accepts as fair cues, spelled as the `shortcuts` view spells them."""

from collections.abc import Iterable

from pydantic_core import PydanticCustomError

from saliency_ops.problems.words import typed_words


def accepted_cues(entries: Iterable[str]) -> tuple[str, ...]:
    """Commas part the cues of an entry, unless the entry is only punctuation, or one pair."""
    cues = set[str]()
    for entry in entries:
        words = typed_words(entry)
        is_whole = len(words) == 1 or words[1:-1] == ["+"]
        for piece in filter(str.strip, [entry] if is_whole else entry.split(",")):
            words = typed_words(piece)
            if len(words) > 1 and words[1:-1] != ["+"]:
                raise PydanticCustomError(
                    "cue",
                    "should list words, or pairs such as 'not + bad', with commas between them, and {piece} is the"
                    " words {words}",
                    {"piece": repr(piece.strip()), "words": ", ".join(map(repr, words))},
                )
            cues.add(" + ".join(sorted(words[::2])))
    return tuple(sorted(cues))
