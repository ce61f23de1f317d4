from collections.abc import Iterator
from typing import ClassVar

from pydantic import Field

from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.rule import Case, Rule


class _Rows(Rule):
    """More than a share of the rows have this status. Their reasons may quote the corpus, so none is given."""

    status: ClassVar[str]
    share: float = Field(default=0.01, ge=0, lt=1)

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        (run,) = case.rows("alerts/row_counts")
        count, total = run[f"{self.status}_count"], run["doc_count"]
        if count > round(self.share * total, 6):
            message = f"{count:,} of {total:,} rows are {self.status}, which is more than {self.share * 100:g}%."
            yield AlertFinding(self.name, message, value=count / total)


class FailedRows(_Rows):
    name, status = "failed-rows", "failed"


class SkippedRows(_Rows):
    name, status = "skipped-rows", "skipped"
