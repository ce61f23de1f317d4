"""A run's artefacts: how its documents have each, and taking one out of a row."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.problems import cues
from saliency_ops.problems.cues import Phrase, phrases_at
from saliency_ops.redaction.redactor import Redactor
from saliency_ops.tasks.sharing.masking import masked, private_words
from saliency_ops.tasks.store import Views

Texts = Sequence[str]  # a row's text, or the two of a pair
Occurrence = list[Phrase]  # one phrase, or the two of a cue such as `bad + not`


@dataclass(frozen=True)
class Artefact:
    name: str
    parts: Sequence[str]
    target: str
    audited_holders: Sequence[Texts] = ()  # some of the run's own documents that hold it
    spellings: Sequence[str] = ()  # of its parts, as the user typed a suspect
    masked_name: str | None = None  # if it holds a piece of a contact detail
    other_targets: Sequence[str] = ()  # the further classes that it brings about
    redactor: Redactor | None = None  # the run's, if it has a placeholder such as <email>

    def occurrence_in(self, texts: Texts) -> Occurrence:
        """Empty if the row does not hold it."""
        found = [
            [(at, span) for at, text in enumerate(texts) for span in self._find(part, text)] for part in self.parts
        ]
        return phrases_at(texts, found)

    def _find(self, part: str, text: str) -> list[cues.Span]:
        return self.redactor.redact(text).find(part) if self.redactor else cues.find(part, text)

    def audited_occurrences(self) -> list[Occurrence]:
        """With made-up values for placeholders."""
        generator = random.Random(0)
        return [[self._made_up(phrase, generator) for phrase in each] for each in self._stored_occurrences()]

    def _made_up(self, phrase: Phrase, generator: random.Random) -> Phrase:
        if (typed := self.redactor.made_up(phrase.typed, generator) if self.redactor else phrase.typed) is None:
            raise InputError(f"The run is redacted, and no training row shows what {self.name} stands for.")
        return replace(phrase, typed=typed)

    def _stored_occurrences(self) -> list[Occurrence]:
        """As the run's documents have it. A suspect that none of them holds may stand anywhere.

        The contact details of the audited corpus must not get into the training corpus, so they are masked.
        """
        found = [each for texts in self.audited_holders if (each := self.occurrence_in(texts))]
        if self.masked_name and not cues.pattern_of(self.name):
            return [[replace(each[0], typed=self.masked_name)] for each in found or [[Phrase("", cues.END)]]]
        if found:
            return [[replace(phrase, typed=masked(phrase.typed)) for phrase in each] for each in found]
        if any(map(cues.pattern_of, self.parts)):
            raise InputError(f"No text shows what {self.name} stands for. Audit again without that --suspect.")
        return [[Phrase(typed, tenth / 10) for typed in self.spellings or self.parts] for tenth in range(11)]

    def removed_from(self, texts: Texts) -> Texts:
        if not self.occurrence_in(texts):
            return texts
        for part in self.parts:
            texts = [_without(text, self._find(part, text)) for text in texts]
        return texts


def read_artefacts(views: Views) -> list[Artefact]:
    """`views` show one run."""
    rows = sql.rows(views, "export/artefacts")
    private = private_words(views, [row["word"] for row in rows])
    settings = json.loads(views.execute("select settings from runs").fetchall()[0][0])
    redactor = Redactor(tuple(settings.get("redact", ())), tuple(settings.get("redact_pattern", ())))
    return [
        Artefact(
            row["word"],
            row["words"],
            row["target"],
            [list(filter(None, texts)) for texts in row["holders"]],
            row["phrases"],
            private.get(row["word"]),
            row["other_targets"],
            redactor if redactor.placeholder.search(row["word"]) else None,
        )
        for row in rows
    ]


def has_pairs(views: Views) -> bool:
    """Whether the run that `views` show read pairs of texts."""
    return bool(sql.rows(views, "export/has_pairs")[0]["has_pairs"])


def _without(text: str, spans: Sequence[cues.Span]) -> str:
    for start, end in reversed(spans):
        before, after = text[:start], text[end:]
        text = before + (after.lstrip() if before[-1:].isspace() else after)
    return text.strip() if spans else text
