"""From two finished runs on the same rows to a verdict."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa

from saliency_ops.basics.errors import InputError
from saliency_ops.basics.spans import finds_spans
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.compare import compare
from saliency_ops.tasks.compare.writing import masked_words
from saliency_ops.tasks.gate.accuracy import Accuracy
from saliency_ops.tasks.gate.classes import ClassMap
from saliency_ops.tasks.gate.groups import Group, class_groups, slice_groups
from saliency_ops.tasks.gate.pairing import pair_rows
from saliency_ops.tasks.gate.problems import Problem, Trier, weigh_problems
from saliency_ops.tasks.gate.quoting import Quoted, quoted_rows
from saliency_ops.tasks.gate.retrials import Retrial, retried
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.report import ReportInputs
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.runtime import counted
from saliency_ops.tasks.store import Views, open_run

SHIP, REFUSE, TOO_FEW = "ship", "do not ship", "too few rows to tell"
_MOST_WORDS = 8


@dataclass(frozen=True)
class Side:
    model: str
    run_id: str
    explainer: str | None  # whose scores are quoted
    has_trials: bool


@dataclass(frozen=True)
class Judgement:
    current: Side
    candidate: Side
    accuracy: Accuracy
    classes: list[Group]
    slices: list[Group]
    problems: list[Problem]
    class_map: ClassMap
    words: dict[str, list[str]]  # by "more" and "less": those that the candidate leans on differently
    quoted: list[Quoted]
    notes: list[str]

    @property
    def verdict(self) -> str:
        has_worse_group = any(each.is_worse for each in (*self.classes, *self.slices))
        if self.accuracy.state == "failed" or has_worse_group or any(each.refuses for each in self.problems):
            return REFUSE
        return SHIP if self.accuracy.state == "passed" else TOO_FEW


def judge(current: Run, candidate: Run, class_map: ClassMap, tolerance: float, pool: Pool) -> Judgement:
    def tried(retrials: list[Retrial]) -> tuple[pa.Table, pa.Table]:
        after = retried(candidate, candidate, retrials, pool)  # first, since the workers may still hold its model
        return retried(current, candidate, retrials, pool), after

    theirs, ours = (ReportInputs.of(run.store, run.plan.run_id) for run in (current, candidate))
    return _judged(theirs, ours, class_map, tolerance, tried)


def _judged(
    current: ReportInputs, candidate: ReportInputs, class_map: ClassMap, tolerance: float, tried: Trier
) -> Judgement:
    old, new, head = current.manifest.run.run_id, candidate.manifest.run.run_id, current.manifest.run.head
    with open_run(current.store, *{old, new}) as views, candidate.open_run() as ours, current.open_run() as theirs:
        after, before = Context(ours, candidate), Context(theirs, current)
        accuracy = pair_rows(views, old, new, head, class_map.names, tolerance)
        slices = slice_groups(views, tolerance, accuracy.is_regression)
        return Judgement(
            current=_side(before),
            candidate=_side(after),
            accuracy=accuracy,
            classes=[] if head == "regression" or finds_spans(head) else class_groups(views, tolerance),
            slices=slices,
            problems=weigh_problems(views, before, after, class_map, slices, tried),
            class_map=class_map,
            words=_changed_words(views, old, new, class_map),
            quoted=quoted_rows(views, before, after),
            notes=list(_notes(before, after, accuracy)),
        )


def _side(context: Context) -> Side:
    has_trials = any(
        row["tested_count"] for row in context.verdict.checks.rows if row["kind"] in ("artefact", "identity")
    )
    explainer = context.explainers[0] if context.explainers and context.has_tokens else None
    return Side(context.run["model"], context.run_id, explainer, has_trials)


def _changed_words(views: Views, old: str, new: str, class_map: ClassMap) -> dict[str, list[str]]:
    """None where the runs' scores cannot be compared, as by two explainers."""
    changes: dict[str, float] = {}
    with suppress(InputError):
        found = masked_words(views, compare(views, [old], [new], class_names=class_map.new_names))
        words = [word for each in found.classes for word in each.rose + each.fell if "reliance" in word.causes]
        for word in sorted(words, key=lambda word: -abs(word.change)):
            changes.setdefault(word.word, abs(word.reliance or 0) - abs(word.baseline_reliance or 0))
    more, less = ([word for word, change in changes.items() if change * sign > 0] for sign in (1, -1))
    return {way: words[:_MOST_WORDS] for way, words in (("more", more), ("less", less)) if words}


def _notes(before: Context, after: Context, accuracy: Accuracy) -> Iterator[str]:
    if (left_out := max(before.run["doc_count"], after.run["doc_count"]) - accuracy.row_count) > 0:
        yield f"Left out {counted(left_out, 'row')} that neither model predicted, or that only one run holds."
    if (lost := after.run["failed_count"] - before.run["failed_count"]) > 0:
        yield f"The candidate failed on {counted(lost, 'more row')}. A row with no answer counts as wrong."
    if not before.has_tokens:
        yield "The current model's token scores were pruned, so its explanations are not shown."
    if _side(after).has_trials and not _side(before).has_trials:
        yield "The current model's run has no trials, so a problem that is gone would not be listed."
