"""Find the listed words in a text, and tell from their neighbours which form each is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from saliency_ops.evaluation.identities.lexicon import GENDER, Sense, lexicon

_ARTICLE = re.compile(r"(?<![\w-])(an?|the) +$", re.IGNORECASE)
_ARTICLE_REACH = 8  # characters: the longest article, and some spaces
_NEXT_WORD = re.compile(r"""\s+["“(]?([\w$][\w-]*)|(-\w+)""")


@dataclass(frozen=True)
class Mention:
    sense: Sense
    start: int
    end: int
    article: re.Match[str] | None  # the "a", "an" or "the" just before it


def find_mentions(text: str) -> Iterator[Mention]:
    words = lexicon()
    for match in words.word.finditer(text):
        if senses := words.senses.get(match[0].lower()):
            article = _ARTICLE.search(text, max(0, match.start() - _ARTICLE_REACH), match.start())
            sense = _likeliest(senses, article[1].lower() if article else None, _stands_alone(text, match.end()))
            if sense.spelling not in words.case_sensitive or _is_proper_noun(match, sense.spelling):
                yield Mention(sense, *match.span(), article)


def has_english_word(text: str) -> bool:
    return any(match[0].lower() in lexicon().english for match in re.finditer(r"\w+", text))


def _stands_alone(text: str, end: int) -> bool:
    """Whether no noun follows the word that ends here."""
    following = _NEXT_WORD.match(text, end)
    return following is None or (following[1] or following[2]).lower() in lexicon().phrase_enders


def _likeliest(senses: list[Sense], article: str | None, is_alone: bool) -> Sense:
    if senses[0].table.group == GENDER:
        return senses[-1] if is_alone else senses[0]
    preferred = ["adjective"]
    if is_alone:  # "an American", "the French" or "the US", but "she is American"
        preferred = ["person" if article in ("a", "an") else "people" if article else "", "country", "adjective"]
    return next((sense for form in preferred for sense in senses if sense.form == form), senses[0])


def _is_proper_noun(match: re.Match[str], spelling: str) -> bool:
    """A capital says nothing in a text of capitals, or at the start of a sentence."""
    if match[0] != spelling or match.string.isupper():
        return False
    return spelling.isupper() or match.string[: match.start()].rstrip()[-1:] not in ("", ".", "!", "?")
