from collections.abc import Iterator

from pydantic import Field

from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.rule import MOST, Case, NotYet, Rule
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.terminal import counted


class NoBetterThanRandom(Rule):
    """An explainer that the summary calls not clearly better than a random order, in either game."""

    name = "no-better-than-random"
    min_docs: int = Field(default=50, ge=2, le=MOST)  # on fewer, a good explainer often fails to prove itself

    def check(self, settings: AuditSettings) -> None:
        self._check_games(settings)

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        played = [row for row in case.rows("summary/games") if row["wins"] is not None]
        if not (judged := [row for row in played if row["doc_count"] >= self.min_docs]):
            raise NotYet(f"the games were played on fewer than {self.min_docs:,} documents")
        for row in reversed(judged):
            if not row["wins"]:
                message = (
                    f"{row['explainer']} beats a random order in neither game, on"
                    f" {counted(row['doc_count'], 'document')}."
                )
                yield AlertFinding(self.name, message, row["explainer"], value=row["revealing"] - row["hiding"])
