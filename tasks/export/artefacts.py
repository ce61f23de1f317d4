"""A run's artefacts: how its documents have each, and taking one out of a row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from saliency_ops import sql
from saliency_ops.basics.errors import InputError
from saliency_ops.problems import cues
from saliency_ops.problems.cues import Phrase, phrases_in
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

    def audited_occurrences(self) -> list[Occurrence]:
        """As the run's documents have it. A suspect that none of them holds may stand anywhere.

        The contact details of the audited corpus must not get into the training corpus, so they are masked.
        """
        found = [each for texts in self.audited_holders if (each := phrases_in(texts, self.parts))]
        if self.masked_name and not cues.pattern_of(self.name):
            return [[replace(each[0], typed=self.masked_name)] for each in found or [[Phrase("", cues.END)]]]
        if found:
            return [[replace(phrase, typed=masked(phrase.typed)) for phrase in each] for each in found]
        if any(map(cues.pattern_of, self.parts)):
            raise InputError(f"No text shows what {self.name} stands for. Audit again without that --suspect.")
        return [[Phrase(typed, tenth / 10) for typed in self.spellings or self.parts] for tenth in range(11)]

    def removed_from(self, texts: Texts) -> Texts:
        if not phrases_in(texts, self.parts):
            return texts
        for part in self.parts:
            texts = [_without(text, cues.find(part, text)) for text in texts]
        return texts


def read_artefacts(views: Views) -> list[Artefact]:
    """`views` show one run."""
    rows = sql.rows(views, "export/artefacts")
    private = private_words(views, [row["word"] for row in rows])
    return [
        Artefact(
            row["word"],
            row["words"],
            row["target"],
            [list(filter(None, texts)) for texts in row["holders"]],
            row["phrases"],
            private.get(row["word"]),
            row["other_targets"],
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
