"""What became of each window of a backfill."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TextIO

import duckdb

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.tasks.runtime import write_table
from saliency_ops.tasks.settings import NoData, Window

FAILURES = InputError, RunError, OSError, duckdb.Error  # these end one window or one repair, and not the command


@dataclass(frozen=True)
class Outcome:
    window: str
    state: str  # done, up to date, labelled, no data, failed, or in a dry run: to do
    run_id: str = ""
    row_count: int = 0
    detail: str = ""
    report: str = ""  # its location, if there is one
    alerts: list[str] = field(default_factory=list)  # a line for each that fired
    undelivered: list[str] = field(default_factory=list)

    @classmethod
    def of_error(cls, window: Window, error: Exception) -> "Outcome":
        if isinstance(error, NoData):
            return cls(str(window), "no data")
        return cls(str(window), "failed", detail=first_line(error))


def write_outcomes(outcomes: Sequence[Outcome], out: TextIO) -> None:
    heads = ["window", "state", "run_id", "rows", "detail"] + (["report"] if any(o.report for o in outcomes) else [])
    rows = [(each.window, each.state, each.run_id, each.row_count, each.detail, each.report) for each in outcomes]
    write_table(heads, [row[: len(heads)] for row in rows], out)
