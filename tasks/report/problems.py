"""The problems with which the page opens, each with its examples and its SQL."""

from saliency_ops.sql import Row
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.excerpts import Asked, excerpts

_MOST_PROBLEMS, _MOST_WITH_EXAMPLES = 100, 20
_KINDS_THAT_CHANGE_TEXTS = "artefact", "identity", "truncation"  # each has a query report/changes_KIND


def problems(context: Context) -> list[Row]:
    return with_examples(context, context.verdict.problems[:_MOST_PROBLEMS])


def with_examples(context: Context, shown: list[Row]) -> list[Row]:
    asked = {
        problem["rank"]: [Asked(row, problem["target"], problem["cue"]) for row in problem["examples"] or []]
        for problem in shown[:_MOST_WITH_EXAMPLES]
    }
    quoted = excerpts(context, [each for own in asked.values() for each in own])
    changes = _changes(context, shown[:_MOST_WITH_EXAMPLES]) if quoted else {}
    for problem in shown:
        about = problem["target"] if problem["kind"] == "artefact" else problem["cue"]
        problem["excerpts"] = [
            quoted[each] | {"change": changes.get((problem["kind"], about, each.row_index))}
            for each in asked.get(problem["rank"], [])
            if each in quoted
        ]
        problem["queries"] = [context.unrun_query("report/problem", rank=problem["rank"])]
        if problem["examples"]:
            problem["queries"].append(context.unrun_query("report/problem_examples", rows=problem["examples"]))
    return shown


def _changes(context: Context, shown: list[Row]) -> dict[tuple[str, str | None, int], Row]:
    """What a trial did to each example, by the kind of problem, the class or identity that it is about, and the row."""
    changes: dict[tuple[str, str | None, int], Row] = {}
    for kind in _KINDS_THAT_CHANGE_TEXTS:
        if rows := sorted({row for each in shown if each["kind"] == kind for row in each["examples"] or []}):
            found = context.query(f"report/changes_{kind}", rows=rows).rows
            changes |= {(kind, row["about"], row["row_index"]): row for row in found}
    return changes
