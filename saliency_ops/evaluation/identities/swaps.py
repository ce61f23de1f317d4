"""Rewrite a document so that it speaks of another gender, nationality, religion or name."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from saliency_ops.evaluation.identities.lexicon import GENDER, NAME, Sense, Table, lexicon
from saliency_ops.evaluation.identities.mentions import Mention, find_mentions


@dataclass(frozen=True)
class Swap:
    original: str  # a member of a table, such as male or Mexican
    counterpart: str
    texts: tuple[str, ...]


class Swapper:
    """One document: a text, or the two of a pair."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._mentions = [list(find_mentions(text)) for text in texts]
        self._senses = [mention.sense for own in self._mentions for mention in own]
        self.groups = {sense.table.group for sense in self._senses}

    def swaps(self, group: str, seed: str, most: int) -> list[Swap]:
        """The group's most mentioned member, swapped for up to `most` counterparts that the seed draws."""
        counts = Counter((sense.table, sense.member) for sense in self._senses if sense.table.group == group)
        if not counts:
            return []
        ((table, original), _), *_ = counts.most_common()
        others = [member for member in table.members if member != original]
        # Two nationalities must not become one. Where no member is free, as with "he" and "she", the two change places.
        free = [member for member in others if (table, member) not in counts] or others
        fitting = [member for member in free if self._fits(table, {original: member, member: original})]
        drawn = random.Random(seed).sample(fitting, len(fitting))[:most]
        return [Swap(original, each, self._rewritten(table, {original: each, each: original})) for each in drawn]

    def _fits(self, table: Table, exchange: dict[str, str]) -> bool:
        """Not every nationality has a word for one person."""
        swapped = (sense for sense in self._senses if sense.table is table and sense.member in exchange)
        return all(sense.form in table.members[exchange[sense.member]] for sense in swapped)

    def _rewritten(self, table: Table, exchange: dict[str, str]) -> tuple[str, ...]:
        texts = []
        for text, mentions in zip(self._texts, self._mentions, strict=True):
            pieces, done = [], 0
            for mention in mentions:
                if word := _counterpart(mention.sense, table, exchange):
                    start, phrase = _in_place(text, mention, word)
                    pieces += [text[done:start], phrase]
                    done = mention.end
            texts.append("".join([*pieces, text[done:]]))
        return tuple(texts)


def _counterpart(sense: Sense, table: Table, exchange: dict[str, str]) -> str | None:
    """The word that takes this one's place, or None if it stays."""
    if table.group == GENDER and sense.table.group == NAME:  # or "John lost his keys" would get "her keys"
        spellings = sense.table.members[sense.member][exchange[sense.form]]
    elif sense.table is table and sense.member in exchange:
        spellings = table.members[exchange[sense.member]][sense.form]
    else:
        return None
    # Two people of one text keep different names, as far as the list allows.
    return spellings[sense.index % len(spellings)] if sense.table.group == NAME else spellings[0]


def _in_place(text: str, mention: Mention, word: str) -> tuple[int, str]:
    """Where the replacement starts, and what it is: the word in the mention's case, with the article that fits it."""
    typed, article, sense = text[mention.start : mention.end], mention.article, mention.sense
    is_abbreviation = sense.spelling.isupper() and not text.isupper()
    word = word if is_abbreviation and typed.isupper() else _cased_like(typed, word)
    if article is None:
        return mention.start, word
    if article[1].lower() == "the":
        takes_the = sense.form == "country" and sense.index > 0  # "the United States", but "Mexico"
        return article.start() if takes_the else mention.start, word
    has_vowel_sound = word[0].lower() in "aeiou" and word.lower() not in lexicon().consonant_sounds
    ending = "" if not has_vowel_sound else "N" if word.isupper() and article[1].isupper() else "n"
    return article.start(), article[1][0] + ending + text[article.end(1) : mention.start] + word


def _cased_like(typed: str, word: str) -> str:
    if typed.isupper():
        return word.upper()
    return word[0].upper() + word[1:] if typed[0].isupper() else word.lower()
