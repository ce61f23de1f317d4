"""The teacher explains a sample of the documents, with the classes as evenly represented as the sample allows."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import finite_outputs
from saliency_ops.explainers.run import explain_by_teacher
from saliency_ops.problems.base import Example, Target

# The targets that will be explained, given a row and its outputs. With none, it is the likeliest class.
Wanted = Callable[[int, Floats], list[Target]]

_OTHER_CLASS_EVERY = 6  # lessons, since a student may be asked about any class


@dataclass(frozen=True)
class Case:
    """One target of one row, which a lesson or an exam is about."""

    row: int
    example: Example
    outputs: Floats
    target: Target


@dataclass(frozen=True)
class Lesson:
    row: int
    example: Example
    target: Target
    scores: Floats


def part_of(example: Example) -> Example:
    """A text that is read in windows lends just one of them, and always the same."""
    return example.windows[_draw(example, len(example.windows))].example if example.windows else example


def cases_of(model: Model, examples: Mapping[int, Example], wanted: Wanted | None) -> list[Case]:
    """One for each row that has finite outputs. By default its target is a predicted one."""
    parts, head, cases = [part_of(example) for example in examples.values()], model.problem.head, []
    for row, part, outputs in zip(examples, parts, finite_outputs(model, list(map(Variant, parts))), strict=True):
        if np.isfinite(outputs).all():
            targets = wanted(row, outputs) if wanted else head.predictions(part, outputs)
            targets = targets or [head.predict(part, outputs)]
            cases.append(Case(row, part, outputs, targets[_draw(part, len(targets))]))
    return cases


def teach(model: Model, examples: Mapping[int, Example], share: float, wanted: Wanted | None = None) -> list[Lesson]:
    """Lessons on this share of the examples. The classes take turns, and a repeated text comes last."""
    turns, seen, order = Counter[Target](), set[tuple[str, ...]](), {}
    cases = cases_of(model, examples, wanted)
    for case in sorted(cases, key=lambda case: _draw(case.example, 2**32)):
        turns[case.target] += 1
        order[case.row] = case.example.texts in seen, turns[case.target]
        seen.add(case.example.texts)
    chosen = sorted(cases, key=lambda case: order[case.row])[: math.ceil(share * len(cases))]
    targets = [
        _other(model, case) if turn % _OTHER_CLASS_EVERY == 0 else case.target for turn, case in enumerate(chosen, 1)
    ]
    scores = explain_by_teacher(model, [case.example for case in chosen], targets)
    lessons = (Lesson(case.row, case.example, targets[index], scores[index]) for index, case in enumerate(chosen))
    return [lesson for lesson in lessons if np.isfinite(lesson.scores).all()]


def _other(model: Model, case: Case) -> Target:
    head = model.problem.head
    names = [name for name in head.target_names if name != case.target.name] or [case.target.name]
    return head.target(names[_draw(case.example, len(names))], case.example, case.outputs)


def _draw(example: Example, count: int) -> int:
    """A number below `count` that looks random, and depends on nothing but the example."""
    return zlib.crc32(example.inputs["input_ids"].tobytes()) % count
