"""An alert is a rule: its options, what it needs of an audit, and how it judges a finished run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from duckdb import DuckDBPyConnection
from pydantic import BaseModel, ConfigDict, Field

from saliency_ops import sql
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.compare.criteria import BASELINE_WINDOWS
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Store

MOST = 10**9  # the bound of whole-number options, which keeps them within DuckDB's integers


class NotYet(Exception):
    """There is too little to judge by, which is no fault."""


@dataclass(frozen=True)
class Case:
    store: Store
    views: DuckDBPyConnection  # they show the run and its baseline
    settings: AuditSettings
    run_id: str
    baseline_ids: list[str]
    keeps_drift: bool  # whether the run is to store its comparison with the baseline

    def rows(self, query: str, **parameters: object) -> list[sql.Row]:
        return sql.rows(self.views, query, run_id=self.run_id, **parameters)


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    name: ClassVar[str]

    def check(self, settings: AuditSettings) -> None:
        """Raises InputError if it could never fire in such an audit."""

    def judge(self, case: Case) -> Iterator[AlertFinding]:
        """Yield what the rule finds, the gravest first."""
        raise NotImplementedError


class ComparingRule(Rule):
    """One that judges a run against a baseline."""

    windows: int = Field(default=BASELINE_WINDOWS, ge=1, le=MOST)
