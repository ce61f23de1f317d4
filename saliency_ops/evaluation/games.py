"""The Hiding and Revealing games (Hou and Castanon, 2023): does the prediction rest on the tokens ranked first?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saliency_ops.basics.arrays import Bools, Floats, ranks
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.engine.windows import merged_outputs
from saliency_ops.problems.base import Example, Removal, Target

VERSION = 1
STEPS = 20  # of 5% of the tokens each. The paper does not give its own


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
    change: float | None  # instead, in a regression: how far the value has moved towards the target's side


def play(model: Model, entries: Sequence[Entry], games: Sequence[str] = ("hiding", "revealing")) -> list[list[Step]]:
    """Each entry's steps. Entries that share an example also share the work on the texts that they have in common."""
    moves = [(index, *move) for index, entry in enumerate(entries) for move in _moves(entry) if move[0] in games]
    variants = [Variant(entries[index].example, hidden, Removal.HIDE) for index, _, _, hidden in moves if hidden.any()]
    scored = iter(finite_outputs(model, variants))
    steps: list[list[Step]] = [[] for _ in entries]
    for index, game, fraction, hidden in moves:
        entry, count = entries[index], int(hidden.sum())
        steps[index].append(step_of(model, entry, game, fraction, count, next(scored) if count else entry.outputs))
    return steps


def area_under(curve: Sequence[float]) -> float:
    """Of one game's steps, by the trapezoid rule."""
    return (sum(curve) - (curve[0] + curve[-1]) / 2) / STEPS


def step_of(model: Model, entry: Entry, game: str, fraction: float, count: int, outputs: Floats) -> Step:
    if not np.isfinite(outputs).all():
        return Step(game, fraction, count, None, None, None)
    head = model.problem.head
    verdict = head.verdict(entry.example, outputs, entry.target, entry.outputs)
    strength = head.strength(outputs, entry.target)
    if head.has_probabilities:
        return Step(game, fraction, count, verdict, strength, None)
    return Step(game, fraction, count, verdict, None, strength - head.strength(entry.outputs, entry.target))


def _moves(entry: Entry) -> list[tuple[str, float, Bools]]:
    content = entry.example.content
    places, count = ranks(entry.scores, content), int(content.sum())
    moves = []
    for step in range(STEPS + 1):
        top = places < step * count // STEPS  # in whole numbers: 0.35 * 20 must not round down to 6
        moves += [("hiding", step / STEPS, top), ("revealing", step / STEPS, content & ~top)]
    return moves


def finite_outputs(model: Model, variants: Sequence[Variant]) -> list[Floats]:
    """The outputs, with a second try in fp32 for those that overflow. A whole input gets fp32's prediction."""
    outputs = merged_outputs(model.engine, variants)
    finite = {index: each for index, each in enumerate(outputs) if np.isfinite(each).all()}
    wholes = {index: each for index, each in finite.items() if variants[index].is_whole}
    exact = model.overruled([variant.example for variant in variants], wholes)
    again = [index for index in range(len(outputs)) if index not in finite]
    if again and model.precision != "fp32":
        exact.update(zip(again, merged_outputs(model.fp32_engine, [variants[index] for index in again]), strict=True))
    return [exact.get(index, each) for index, each in enumerate(outputs)]
