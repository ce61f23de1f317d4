"""The Hiding and Revealing games (Hou and Castanon, 2023): does the prediction rest on the tokens ranked first?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saliency_ops.arrays import Bools, Floats, ranks
from saliency_ops.engine.variants import Removal, Variant
from saliency_ops.models.model import Model
from saliency_ops.problems.base import Example, Target

VERSION = 1
STEPS = 20


@dataclass(frozen=True)
class Entry:
    """One ranking of one document, entered in both games."""

    example: Example
    outputs: Floats  # on the whole text
    target: Target
    scores: Floats


@dataclass(frozen=True)
class Step:
    game: str
    fraction: float
    hidden_count: int
    predicted: str | None  # None, like the probability, if the outputs were not finite even in fp32
    probability: float | None  # of the target


def play(model: Model, entries: Sequence[Entry]) -> list[list[Step]]:
    """Each entry's steps. Entries that share an example also share the work on the texts that they have in common."""
    moves = [(index, *move) for index, entry in enumerate(entries) for move in _moves(entry)]
    variants = [Variant(entries[index].example, hidden, Removal.HIDE) for index, _, _, hidden in moves if hidden.any()]
    scored = iter(finite_outputs(model, variants))
    steps: list[list[Step]] = [[] for _ in entries]
    for index, game, fraction, hidden in moves:
        entry, count = entries[index], int(hidden.sum())
        outputs = next(scored) if count else entry.outputs
        if np.isfinite(outputs).all():
            predicted = model.problem.predict(entry.example, outputs).name
            step = Step(game, fraction, count, predicted, model.problem.probability(outputs, entry.target))
        else:
            step = Step(game, fraction, count, None, None)
        steps[index].append(step)
    return steps


def _moves(entry: Entry) -> list[tuple[str, float, Bools]]:
    content = entry.example.content
    places, count = ranks(entry.scores, content), int(content.sum())
    moves = []
    for step in range(STEPS + 1):
        top = places < step * count // STEPS  # in whole numbers: 0.35 * 20 must not round down to 6
        moves += [("hiding", step / STEPS, top), ("revealing", step / STEPS, content & ~top)]
    return moves


def finite_outputs(model: Model, variants: Sequence[Variant]) -> list[Floats]:
    """The outputs, with a second try in fp32 for those that overflow."""
    outputs = model.engine.outputs(variants)
    again = [index for index, each in enumerate(outputs) if not np.isfinite(each).all()]
    if again and model.precision != "fp32":
        for index, exact in zip(again, model.in_fp32.engine.outputs([variants[i] for i in again]), strict=True):
            outputs[index] = exact
    return outputs
