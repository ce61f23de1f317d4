"""Which cues are tried: the user's suspects, then the markup, words, phrases and pairs that saliency points to."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from saliency_ops import sql
from saliency_ops.problems.cues import has_markup, name_of, pattern_of
from saliency_ops.redaction.redactor import Redactor
from saliency_ops.tasks.audit.phrases import Passage, grow
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.settings.cues import pair_of
from saliency_ops.tasks.store import Views

_NOMINATING_TOKENS = 2_000_000  # a larger corpus nominates by a sample of its documents
_TOKENS_AT_ONCE = 125_000  # of those. A query holds several hundred bytes for each
_DEPTH = 8  # salient words for each place. Markup is looked for among them all, though it is seldom the most salient
_SHARE_FOR_MARKUP = 0.2  # of the places, at most
_NEARLY_ALWAYS = 0.9  # a word that is in its phrase as often as this is not also tried alone


@dataclass(frozen=True)
class Nominee:
    target: str | None  # None for a suspect, which is tried for several classes
    words: tuple[str, ...]  # two for a pair, or else the one word, phrase or pattern
    needed: tuple[str, ...]  # the words that a document must have to hold it
    typed: tuple[str, ...] | None = None  # a suspect as the user typed it

    def row(self, turn: int) -> sql.Row:
        first, *others = self.words
        is_phrase = not others and len(self.needed) > 1
        letters, pattern = "".join(self.needed) if is_phrase else None, first if pattern_of(first) else None
        return vars(self) | {"turn": turn, "letters": letters, "pattern": pattern}


def nominate(views: Views, settings: AuditSettings, count: int) -> list[Nominee]:
    """In the order in which they get their trials."""
    size = "select coalesce(sum(token_count), 1), coalesce(max(row_index), 0) + 1 from _stored('documents')"
    ((token_count, row_count),) = views.execute(size).fetchall()
    drawn = {"seed": str(settings.seed), "share": min(1, _NOMINATING_TOKENS / token_count)}
    views.execute(sql.read("stages/word_frequencies"), drawn | {"min_doc_count": settings.min_doc_count})
    step = math.ceil(row_count * _TOKENS_AT_ONCE / min(token_count, _NOMINATING_TOKENS))
    for first in range(0, row_count, step):
        start = "insert into word_shares" if first else "create temp table word_shares as"
        views.execute(f"{start} {sql.read('stages/word_shares')}", drawn | {"first": first, "stop": first + step})
    least = settings.min_doc_count * min(1, _NOMINATING_TOKENS / token_count)
    views.execute(sql.read("stages/salient_words"), {"least": least, "most": _DEPTH * count})
    salient = list(dict.fromkeys(_salient(views, redactor := settings.redactor())))
    markup = [each for each in salient if has_markup(each.words[0])][: round(_SHARE_FOR_MARKUP * count)]
    return [*(_suspect(each, redactor) for each in settings.suspect), *islice(dict.fromkeys(markup + salient), count)]


def _suspect(typed: str, redactor: Redactor) -> Nominee:
    if pair := pair_of(typed):
        return Nominee(None, tuple(sorted(pair)), pair, pair)
    words = () if pattern_of(typed) else tuple(redactor.split_words(typed))
    return Nominee(None, (name_of(typed),), words, (typed,))


def _salient(views: Views, redactor: Redactor) -> Iterator[Nominee]:
    frequencies = dict(views.execute("select word, frequency from word_frequencies").fetchall())
    passages = defaultdict[tuple[str, str], list[Passage]](list)
    for row in sql.rows(views, "stages/passages"):
        passages[row["target"], row["word"]].append(Passage(row["passage"], row["share"], redactor.word_spans))
    alone = set[tuple[str, str]]()
    turns: Sequence[tuple[str, list[str]]] = views.execute("select target, words from salient order by turn").fetchall()
    for target, words in turns:
        if len(words) == 1:
            if grown := grow(words[0], passages[target, words[0]], frequencies):
                yield Nominee(target, (grown.name,), tuple(grown.words))
            if grown and grown.share >= _NEARLY_ALWAYS and not redactor.placeholder.fullmatch(words[0]):
                continue
            alone.add((target, words[0]))
        if all((target, word) in alone for word in words):
            yield Nominee(target, tuple(words), tuple(words))
