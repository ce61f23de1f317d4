"""A student plays the hiding game against its teacher and a random order, on documents that it has not learned from."""

from collections.abc import Mapping

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.model import Model
from saliency_ops.evaluation.games import Entry, hiding_areas
from saliency_ops.explainers.learned import LEARNED
from saliency_ops.explainers.run import explain_by_teacher, run_explainers
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.explainers.student import Student
from saliency_ops.learning.grade import Areas
from saliency_ops.learning.lessons import Wanted, cases_of
from saliency_ops.problems.base import Example


def examine(
    model: Model, student: Student, examples: Mapping[int, Example], wanted: Wanted | None = None
) -> dict[int, Areas]:
    """By row. The student answers alone: no document is referred to the teacher."""
    cases = cases_of(model, examples, wanted)
    parts, targets = [case.example for case in cases], [case.target for case in cases]
    own, chance = specs = parse_specs([LEARNED, "random"], model.engine.layer_count)
    results = run_explainers(model.engine, None, parts, specs, targets, student=student)

    def areas(rankings: list[Floats]) -> list[float]:
        entries = (
            Entry(c.example, c.outputs, c.target, np.nan_to_num(s)) for c, s in zip(cases, rankings, strict=True)
        )
        return hiding_areas(model, list(entries))

    columns = (
        areas([result.scores[own] for result in results]),
        areas(explain_by_teacher(model, parts, targets)),
        areas([result.scores[chance] for result in results]),
    )
    return {case.row: Areas(*each) for case, *each in zip(cases, *columns, strict=True)}
