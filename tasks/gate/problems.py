"""The findings of both runs, and what has become of each: new, worse, unchanged, better or gone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from saliency_ops import sql
from saliency_ops.sql import Row
from saliency_ops.tasks.compare.gains import Gains
from saliency_ops.tasks.gate.classes import ClassMap
from saliency_ops.tasks.gate.groups import ALPHA, LEAST_CHANGE, LEAST_ROWS, Group
from saliency_ops.tasks.gate.retrials import Retrial
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.store import Views

_MOST_ROWS = 128  # for one retrial: enough to tell a flip rate of 15% from one of 3%
_LEAST_ODDS_RATIO = 4
# Two training seeds can flip 20% and 80% of texts with one fair word, and an audit now and then calls such a word an
# artefact. So the less there is against a cue, the more times and points its flip rate must rise by, to refuse.
_LEAST_RISES = {"nature": (1, 0), "sign": (4, 0.2), "nothing": (8, 0.5)}
_STATUSES = "new", "worse", "untried", "unchanged", "better", "gone"
_RETRIED = "artefact", "identity"
Trier = Callable[[list[Retrial]], tuple[pa.Table, pa.Table]]  # the current model's results, and the candidate's


@dataclass(frozen=True)
class Flips:
    """A row of sql/gate/retrials.sql."""

    member: str | None
    tried_count: int
    current_count: int
    candidate_count: int
    both_count: int

    @property
    def gains(self) -> Gains:
        return Gains.of_flips(
            self.tried_count, self.current_count - self.both_count, self.candidate_count - self.both_count
        )

    def trend(self, test_count: int) -> int:
        """-1 where the candidate clearly flips more, 1 where it clearly flips fewer, and otherwise 0."""
        fewer, more = sorted([self.current_count, self.candidate_count])
        is_large = more * (self.tried_count - fewer) >= _LEAST_ODDS_RATIO * fewer * (self.tried_count - more)
        p_value = min(self.gains.p_of_loss(), self.gains.reversed().p_of_loss()) * test_count
        if not (is_large and abs(self.gains.mean) >= LEAST_CHANGE and p_value <= ALPHA):
            return 0
        return -1 if self.gains.mean < 0 else 1


@dataclass(frozen=True)
class Problem:
    """A finding of either run, or of both. Those two are rows of sql/gate/findings.sql."""

    kind: str
    target: str | None  # as the current model names it
    of_current: Row | None
    of_candidate: Row | None
    trend: int | None = None  # as in `Flips`, or None if the models could not be compared
    flips: Flips | None = None
    slice: Group | None = None
    cut_counts: tuple[int, int] | None = None

    @property
    def finding(self) -> Row:
        return self.of_candidate or self.of_current or {}

    @property
    def status(self) -> str:
        if self.trend is None:
            return "untried"
        if self.trend < 0:
            return "worse" if self.of_current else "new"
        return "unchanged" if self.trend == 0 else "better" if self.of_candidate else "gone"

    @property
    def is_of_meaning(self) -> bool:
        """Only the judge speaks against the cue, and its synonyms do half as much. So it may well be a fair word."""
        return bool(self.finding["evidence"] == "meaning")

    @property
    def refuses(self) -> bool:
        """The harm of a weak slice or of cut texts is to accuracy, which has tests of its own."""
        if not (self.of_candidate and self.flips and self.trend == -1) or self.of_candidate["severity"] == "low":
            return False
        if self.is_of_meaning:
            return False
        flips, (factor, step) = self.flips, _LEAST_RISES[self.of_candidate["evidence"]]
        return flips.candidate_count >= factor * flips.current_count and -flips.gains.mean >= step


def weigh_problems(
    views: Views, current: Context, candidate: Context, classes: ClassMap, slices: Sequence[Group], tried: Trier
) -> list[Problem]:
    """The gravest first."""
    problems, by_name = _listed(current, candidate, classes), {each.name: each for each in slices}
    weighed = _retried(views, [each for each in problems if each.kind in _RETRIED], current, candidate, tried)
    for each in problems:
        if each.kind == "weak-slice":
            group = by_name.get(each.finding["cue"])
            weighed.append(replace(each, slice=group, trend=group.is_better - group.is_worse if group else None))
        elif each.kind == "truncation":
            before, after = (
                sql.rows(views, "gate/cuts", run_id=side.run_id)[0]["cut_count"] for side in (current, candidate)
            )
            weighed.append(
                replace(each, cut_counts=(before, after), trend=(before >= 2 * after) - (after >= 2 * before))
            )
    return sorted(weighed, key=lambda each: (not each.refuses, _STATUSES.index(each.status)))


def _listed(current: Context, candidate: Context, classes: ClassMap) -> list[Problem]:
    def by_key(side: Context, names: dict[str, str]) -> dict[tuple[str, str | None, str | None], Row]:
        rows = sql.rows(side.views, "gate/findings")
        targets = (names.get(row["target"], row["target"]) if row["kind"] == "artefact" else None for row in rows)
        return {(row["kind"], target, row["cue"]): row for row, target in zip(rows, targets, strict=True)}

    before, after = by_key(current, {}), by_key(candidate, classes.names)
    return [Problem(key[0], key[1], before.get(key), after.get(key)) for key in after | before]


def _retried(
    views: Views, problems: list[Problem], current: Context, candidate: Context, tried: Trier
) -> list[Problem]:
    if not problems:
        return []
    if current.run_id == candidate.run_id:
        return [replace(each, trend=0) for each in problems]
    seed = str(candidate.settings["seed"])
    retrials = [_retrial(views, each, (candidate if each.of_candidate else current).run_id, seed) for each in problems]
    for name, table in zip(("current_retrials", "candidate_retrials"), tried(retrials), strict=True):
        views.register(name, table)
    targets = [each.target for each in problems]
    rows = sql.rows(views, "gate/retrials", numbers=[*range(len(problems))], targets=targets, least=LEAST_ROWS)
    found: dict[int, list[Flips]] = {}
    for row in rows:
        found.setdefault(row.pop("number"), []).append(Flips(**row))
    weighed = list(problems)
    for number, (whole, *members) in found.items():
        # A bias against one member of an identity can vanish among the swaps of all the others.
        told = next((each for each in (whole, *members) if each.trend(len(rows)) < 0), whole)
        weighed[number] = replace(problems[number], flips=told, trend=told.trend(len(rows)))
    return weighed


def _retrial(views: Views, problem: Problem, run_id: str, seed: str) -> Retrial:
    finding, drawing = problem.finding, {"run_id": run_id, "seed": seed, "most": _MOST_ROWS}
    if problem.kind == "identity":
        (rows,) = sql.rows(views, "gate/identity_rows", identity=finding["cue"], **drawing)
        return Retrial("swap", [finding["cue"]], rows["holders"], [], [])
    (rows,) = sql.rows(views, "gate/cue_rows", number=finding["number"], target=problem.target, **drawing)
    if finding["is_by_removal"]:
        return Retrial("removal", finding["words"], rows["agreed_holders"], [], [])
    return Retrial("insertion", finding["words"], rows["hosts"], rows["holders"], rows["typed"])
