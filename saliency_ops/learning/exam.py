"""A student plays the hiding game against its teacher and a random order, on documents that it has not learned from."""

from collections.abc import Mapping, Sequence

import numpy as np

from saliency_ops.engine.model import Model
from saliency_ops.evaluation.games import Entry, Step, area_under, play
from saliency_ops.explainers.learned import LEARNED
from saliency_ops.explainers.run import explain_by_teacher, run_explainers
from saliency_ops.explainers.specs import parse_specs
from saliency_ops.explainers.student import Student
from saliency_ops.learning.grade import LOG_ODDS, PREDICTIONS, Areas
from saliency_ops.learning.lessons import Wanted, checksum, choose_cases, part_of
from saliency_ops.problems.base import Example, Target

_LEAST_PROBABILITY = 1e-12


def examine(
    model: Model, student: Student, examples: Mapping[int, Example], share: float, wanted: Wanted | None = None
) -> list[tuple[int, Areas]]:
    """The rows and areas of this share of the examples. The student answers alone: none is referred to the teacher."""
    learned = set(student.checksums.tolist())
    fresh = {row: each for row, each in examples.items() if checksum(part_of(each)) not in learned}
    cases = choose_cases(model, fresh, share * len(examples), wanted)
    parts, targets = [case.example for case in cases], [case.target for case in cases]
    own, chance = specs = parse_specs([LEARNED, "random"], model.engine.layer_count)
    results = run_explainers(model.engine, None, parts, specs, targets, student=student)
    entries = [
        Entry(case.example, case.outputs, case.target, np.nan_to_num(scores))
        for case, result, taught in zip(cases, results, explain_by_teacher(model, parts, targets), strict=True)
        for scores in (result.scores[own], taught, result.scores[chance])
    ]
    games = play(model, entries, ["hiding"])
    return [
        (case.row, areas)
        for index, case in enumerate(cases)
        for areas in _areas(case.target, games[3 * index : 3 * index + 3])
    ]


def _areas(target: Target, games: Sequence[Sequence[Step]]) -> list[Areas]:
    held = [[step.predicted == target.name for step in steps] for steps in games]
    odds = np.array([[_log_odds(step) for step in steps] for steps in games])
    scaled = (odds - odds.min()) / (np.ptp(odds) or 1)
    return [Areas(PREDICTIONS, *map(area_under, held)), Areas(LOG_ODDS, *map(area_under, scaled.tolist()))]


def _log_odds(step: Step) -> float:
    """In a regression, the value's change."""
    if step.probability is None:
        return step.change or 0
    probability = np.clip(step.probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    return float(np.log(probability / (1 - probability)))
