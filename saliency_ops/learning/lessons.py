"""The teacher explains a sample of the documents, with the classes as evenly represented as the sample allows."""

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
    return example.windows[checksum(example) % len(example.windows)].example if example.windows else example


def choose_cases(model: Model, examples: Mapping[int, Example], count: float, wanted: Wanted | None) -> list[Case]:
    """Up to so many distinct texts, with their targets taking turns. By default a target is a predicted class."""
    distinct = {checksum(part := part_of(example)): (row, part) for row, example in examples.items()}
    rows = [distinct[key] for key in sorted(distinct)]
    head, turns, ranked = model.problem.head, Counter[Target | None](), []
    for (row, part), outputs in zip(rows, finite_outputs(model, [Variant(part) for _, part in rows]), strict=True):
        if np.isfinite(outputs).all():
            targets = wanted(row, outputs) if wanted else head.predictions(part, outputs)
            target = targets[checksum(part) % len(targets)] if targets else head.predict(part, outputs)
            target = head.contrasted(target, outputs)
            turns[target if targets else None] += 1
            ranked.append((turns[target if targets else None], Case(row, part, outputs, target)))
    return [case for _, case in sorted(ranked, key=lambda each: each[0])[: round(count)]]


def teach(model: Model, examples: Mapping[int, Example], share: float, wanted: Wanted | None = None) -> list[Lesson]:
    """Lessons on this share of the examples."""
    chosen = choose_cases(model, examples, share * len(examples), wanted)
    targets = [
        _other(model, case) if turn % _OTHER_CLASS_EVERY == 0 else case.target for turn, case in enumerate(chosen, 1)
    ]
    scores = explain_by_teacher(model, [case.example for case in chosen], targets)
    lessons = (Lesson(case.row, case.example, targets[index], scores[index]) for index, case in enumerate(chosen))
    return [lesson for lesson in lessons if np.isfinite(lesson.scores).all()]


def _other(model: Model, case: Case) -> Target:
    head = model.problem.head
    names = [name for name in head.target_names if name != case.target.name] or [case.target.name]
    other = head.target(names[checksum(case.example) % len(names)], case.example, case.outputs)
    return head.contrasted(other, case.outputs)


def checksum(example: Example) -> int:
    """It tells texts apart, and serves as a random number that depends on nothing but the text."""
    return zlib.crc32(example.inputs["input_ids"].tobytes())
