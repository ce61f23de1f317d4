from collections.abc import Iterator

from pydantic import Field

from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.rule import Case, ComparingRule
from saliency_ops.tasks.settings import AuditSettings


class NewShortcut(ComparingRule):
    """A word that is not accepted surely flips predictions, and did not in any run of the baseline."""

    name = "new-shortcut"
    flip_rate: float = Field(default=0.5, gt=0, lt=1)

    def check(self, settings: AuditSettings) -> None:
        self._check_games(settings)

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        for row in case.rows("alerts/new_shortcuts", baseline_ids=case.baseline_ids, flip_rate=self.flip_rate):
            earlier = "" if row["earlier_rate"] is None else f", against {row['earlier_rate']:.0%} before"
            message = (
                f"Inserting “{row['word']}” turns {row['flip_rate']:.0%} of {row['insertion_count']:,} other documents"
                f" into {row['target']}{earlier}. If that is fair, --accept it."
            )
            yield AlertFinding(self.name, message, target=row["target"], word=row["word"], value=row["flip_rate"])
