"""The problems with which the page opens, each with its examples and its SQL."""

from saliency_ops.sql import Row
from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.excerpts import Asked, excerpts

_MOST_PROBLEMS, _MOST_WITH_EXAMPLES = 100, 20


def problems(context: Context) -> list[Row]:
    shown = context.verdict.problems[:_MOST_PROBLEMS]
    asked = {
        problem["rank"]: [Asked(row, problem["target"], problem["cue"]) for row in problem["examples"] or []]
        for problem in shown[:_MOST_WITH_EXAMPLES]
    }
    quoted = excerpts(context, [each for own in asked.values() for each in own])
    for problem in shown:
        problem["excerpts"] = [quoted[each] for each in asked.get(problem["rank"], []) if each in quoted]
        problem["queries"] = [context.unrun_query("report/problem", rank=problem["rank"])]
        if problem["examples"]:
            problem["queries"].append(context.unrun_query("report/problem_examples", rows=problem["examples"]))
    return shown
