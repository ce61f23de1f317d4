from collections.abc import Iterator

from pydantic import Field

from saliency_ops.errors import InputError
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.rule import MOST, Case, Rule
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.terminal import counted
from saliency_ops.words import distinct_words, normalise


class WatchedWord(Rule):
    """A word of --watch is among a class's top words."""

    name = "watched-word"
    rank: int = Field(default=20, ge=1, le=MOST)
    min_docs: int = Field(default=5, ge=1, le=MOST)

    def check(self, settings: AuditSettings) -> None:
        if not settings.watch:
            raise InputError("The alert watched-word needs its words. Name each with --watch.")
        for typed in settings.watch:
            if (words := distinct_words(typed)) != {normalise(typed.strip())}:
                advice = f" Watch one of {', '.join(map(repr, sorted(words)))}." if words else ""
                raise InputError(f"--watch cannot be {typed!r}, which does not count as one word.{advice}")

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        words = [normalise(typed.strip()) for typed in case.settings.watch]
        for row in case.rows("alerts/watched_words", words=words, rank=self.rank, min_docs=self.min_docs):
            message = (
                f"“{row['word']}” has rank {row['rank']:,} among the words of {row['target']} by {row['explainer']},"
                f" in {counted(row['doc_count'], 'document')}."
            )
            yield AlertFinding(self.name, message, row["explainer"], row["target"], row["word"], row["rank"])
