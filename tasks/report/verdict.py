"""What an audit concludes. The summary and the report both open with it."""

import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from saliency_ops.sql import Row
from saliency_ops.tasks.report.queries import Query, run_query
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.settings import DEFAULT_STORE

LEAST_FLIPS = 0.1  # at the low end of its interval, before a cue is worth a look: any word can tip a close prediction
_TITLES = {
    "artefact": "shortcuts",
    "judge": "what cues mean",  # only a check, and only where cues stay unsure for want of it
    "identity": "identity",
    "weak-slice": "weak slices",
    "label-issues": "labels",
    "truncation": "cut texts",
    "served-mismatch": "production",
    "drift": "drift",
}
# A verdict is whole only if these were tested. The other kinds can have nothing to test, as when no text is cut.
_MAIN_KINDS = {"artefact", "label-issues"}
_NO_TRIALS = "no trials"  # as the view `checks` puts it


@dataclass(frozen=True)
class Verdict:
    """Its texts may still hold whole contact details, which the templates mask."""

    findings: Query
    checks: Query
    undecided: Query  # the cues that a person should judge
    untested: dict[str, list[str]]  # each reason, with the titles of the kinds that it kept from being tested
    store_option: str  # for a command; empty for the default store

    @classmethod
    def of(cls, views: DuckDBPyConnection, run_id: str, store: str, settings: dict[str, Any]) -> "Verdict":
        findings, checks = (run_query(views, f"summary/{name}", run_id=run_id) for name in ("findings", "checks"))
        undecided = run_query(views, "summary/undecided", run_id=run_id, least_flips=LEAST_FLIPS)
        is_default = Path(store).resolve() == Path(DEFAULT_STORE).resolve()
        option = "" if is_default else f" --store {shlex.quote(store)}"
        return cls(findings, checks, undecided, _untested(findings, checks, settings), option)

    @property
    def headline(self) -> str:
        if self.problems:
            return counted(len(self.problems), "problem")
        if not self.tested:
            return "Not tested for problems"
        scope = "" if self._covers_main_kinds else " in what could be tested"
        doubts = f", but {counted(len(self.undecided.rows), 'cue')} to decide" if self.undecided.rows else ""
        return f"No problem found{scope}{doubts}"

    @property
    def is_whole(self) -> bool:
        return self._covers_main_kinds and not self.undecided.rows

    @property
    def _covers_main_kinds(self) -> bool:
        """With too few texts or without the judge, the trials could not have shown a word to be an artefact."""
        is_blind = self.checks.where(kind="artefact", smallest_effect=None) or self.checks.where(kind="judge")
        return {check["kind"] for check in self.tested} >= _MAIN_KINDS and not is_blind

    @property
    def problems(self) -> list[Row]:
        return [row | {"command": self._with_store(row["command"])} for row in self.findings.rows]

    @property
    def tested(self) -> list[Row]:
        rows = [row | {"title": _title(row["kind"])} for row in self.checks.rows if row["tested_count"]]
        return sorted(rows, key=lambda row: _place(row["kind"]))

    def severities(self, first: int = 0) -> str:
        """Such as "1 high, 2 low", of the problems from `first` on."""
        counts = Counter(row["severity"] for row in self.findings.rows[first:])
        return ", ".join(f"{count:,} {severity}" for severity, count in counts.items())

    def has(self, kind: str) -> bool:
        return bool(self.findings.where(kind=kind))

    def names_a_cue_of(self, sentence: str) -> bool:
        """Whether a word that the sentence quotes is a problem already, and so needs no second warning."""
        return any(f"“{cue}”" in sentence for cue in self.findings.distinct("cue") if cue)

    def _with_store(self, command: str | None) -> str | None:
        return command + self.store_option if command and command.startswith("saliency ") else command


def _untested(findings: Query, checks: Query, settings: dict[str, Any]) -> dict[str, list[str]]:
    reasons = {row["kind"]: row["message"] for row in checks.rows if not row["tested_count"]}
    tested = {row["kind"] for row in checks.rows if row["tested_count"]} | set(findings.distinct("kind"))
    # A run of an earlier release keeps its settings when an audit adds the trials, so they alone do not tell.
    has_trials = "artefact" in tested or reasons.get("identity", _NO_TRIALS) != _NO_TRIALS
    if not settings.get("trials") and not has_trials:
        cause = "--trials 0" if "trials" in settings else "an earlier release made this run, so repeat the audit"
        reasons |= {"artefact": cause} | ({"identity": cause} if "identity" in reasons else {})
    untested: dict[str, list[str]] = {}
    for kind in sorted({*reasons, *_MAIN_KINDS} - tested, key=_place):
        untested.setdefault(reasons.get(kind, "nothing to test in this run"), []).append(_title(kind))
    return untested


def _title(kind: str) -> str:
    return _TITLES.get(kind, kind)


def _place(kind: str) -> int:
    return [*_TITLES, kind].index(kind)
