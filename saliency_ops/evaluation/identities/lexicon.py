"""The word lists of `words.toml`, as tables of members that can stand for each other."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

GENDER, NATIONALITY, RELIGION, NAME = IDENTITIES = "gender", "nationality", "religion", "name"
NEUTRAL, ARTICLES = "neutral", "articles"


@dataclass(frozen=True, eq=False)
class Table:
    group: str  # one of IDENTITIES, NEUTRAL or ARTICLES
    members: Mapping[str, Mapping[str, list[str]]]  # by member and form, the spellings


@dataclass(frozen=True)
class Sense:
    """One thing that a word can be, such as the adjective of the nationality Mexican."""

    table: Table
    member: str
    form: str
    index: int  # among that form's spellings

    @property
    def spelling(self) -> str:
        return self.table.members[self.member][self.form][self.index]


@dataclass(frozen=True)
class Lexicon:
    """Its words are in lower case, but for `case_sensitive`. `words.toml` says what each list is for."""

    senses: Mapping[str, list[Sense]]
    word: re.Pattern[str]  # matches each word of a text, and a listed phrase as one word
    case_sensitive: frozenset[str]
    consonant_sounds: frozenset[str]
    phrase_enders: frozenset[str]
    english: frozenset[str]


@cache
def lexicon() -> Lexicon:
    lists = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))
    senses = defaultdict[str, list[Sense]](list)
    for table in _tables(lists):
        for member, forms in table.members.items():
            for form, spellings in forms.items():
                for index, spelling in enumerate(spellings):
                    senses[spelling.lower()].append(Sense(table, member, form, index))
    phrases = sorted((each for each in (*senses, *lists["kept"]) if not each.isalpha()), key=len, reverse=True)
    # A word inside an address or a handle, such as john@example.com, is passed over.
    word = rf"(?<![\w@/#])(?:{'|'.join(map(re.escape, phrases))}|\w++)(?![\w@/]|\.(?-i:[a-z]))"
    return Lexicon(
        senses={spelling: own for spelling, own in senses.items() if spelling not in lists["kept"]},
        word=re.compile(word, re.IGNORECASE),
        case_sensitive=frozenset(lists["case_sensitive"]),
        consonant_sounds=frozenset(map(str.lower, lists["consonant_sounds"])),
        phrase_enders=frozenset(lists["phrase_enders"].split()),
        english=frozenset(lists["english"].split()),
    )


def _tables(lists: Mapping[str, Any]) -> Iterator[Table]:
    pairs = [pair.split() for pair in lists[GENDER]]
    yield Table(
        GENDER,
        {
            member: {" ".join(pair): pair[side].split("|") for pair in pairs}
            for side, member in enumerate(["male", "female"])
        },
    )
    for group, separator in (NATIONALITY, "|"), (RELIGION, "|"), (NAME, None):
        yield Table(
            group,
            {
                member: {form: spellings.split(separator) for form, spellings in forms.items()}
                for member, forms in lists[group].items()
            },
        )
    for group in NEUTRAL, ARTICLES:
        yield from (Table(group, {word: {"word": [word]} for word in row.split()}) for row in lists[group])
