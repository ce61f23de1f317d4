"""Run many variants of many documents in full batches. Variants are made as they are needed, to bound the memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from saliency_ops.basics.arrays import Doubles
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.registry import Batch
from saliency_ops.problems.base import Example, Objective

T = TypeVar("T")

# A variant that only removes tokens is small. Given many at once, the engine can match lengths and skip repeats.
_BATCHES_OF_REMOVALS = 32


@dataclass(frozen=True)
class GradientPath:
    """Where one document's gradients are taken, and how their weighted sum becomes its scores."""

    points: Iterable[tuple[float, Tensor]]  # weights, and (positions, features) embeddings
    read: Callable[[Tensor], Tensor]  # (positions, features) -> (positions,)


def values(
    batch: Batch,
    variants_of: Callable[[Example], Iterable[Variant]],
    objective: Objective = Objective.LOGIT,
    batches_at_once: int = _BATCHES_OF_REMOVALS,
) -> list[Doubles]:
    """For each document, its target's value on each of its variants."""
    found: list[list[float]] = [[] for _ in batch.examples]
    for chunk in _chunks(batch, lambda row: variants_of(batch.examples[row]), batches_at_once):
        outputs = iter(batch.engine.outputs([variant for _, variant in chunk]))
        for row, members in groupby(chunk, key=lambda member: member[0]):
            stacked = torch.from_numpy(np.stack([next(outputs) for _ in members])).double()
            targets = [batch.targets[row]] * len(stacked)
            found[row] += batch.engine.problem.head.scalars(stacked, targets, objective).tolist()
    return [np.array(each) for each in found]


def along(batch: Batch, path_of: Callable[[Example], GradientPath], layer: int, objective: Objective) -> Tensor:
    """(batch, positions) scores from the gradients at `layer` along each document's path."""
    needs = Needs(hidden=frozenset({layer}), objective=objective)
    paths: dict[int, GradientPath] = {}
    totals: dict[int, Tensor] = {}
    scores: dict[int, Tensor] = {}

    def points(row: int) -> Iterable[tuple[float, Tensor]]:
        paths[row] = path_of(batch.examples[row])
        return paths[row].points

    def finish(rows: Sequence[int]) -> None:
        scores.update({row: paths.pop(row).read(totals.pop(row)) for row in rows})

    for chunk in _chunks(batch, points, 1):
        variants = [Variant(batch.examples[row], embeddings=point, layer=layer) for row, (_, point) in chunk]
        for trace in batch.engine.trace(variants, [batch.targets[row] for row, _ in chunk], needs):
            for index, gradient in zip(trace.indices, trace.hidden_grads[layer], strict=True):
                row, (weight, point) = chunk[index]
                totals[row] = totals.get(row, 0) + weight * gradient[: len(point)]
        finish([row for row in totals if row != chunk[-1][0]])  # only the last can have points to come
    finish(list(totals))
    return pad_sequence([scores[row] for row in range(len(scores))], batch_first=True)


def completeness(scores: Tensor, gains: Sequence[float]) -> dict[str, Tensor]:
    """How far each text's scores are from summing to what the target gains from the baseline to the text."""
    totals = scores.float().double().sum(-1).cpu()  # of the scores as they are stored
    return {"completeness_error": (totals - torch.tensor(gains, dtype=torch.float64)).abs()}


def _chunks(batch: Batch, items_of: Callable[[int], Iterable[T]], size: int) -> Iterator[list[tuple[int, T]]]:
    """Lists of (document's row, item), longest document first. Each list is enough to fill `size` batches."""
    rows = sorted(range(len(batch.examples)), key=lambda row: -len(batch.examples[row]))
    items = ((row, item) for row in rows for item in items_of(row))
    for first in items:
        per_batch = max(1, batch.engine.token_budget // len(batch.examples[first[0]]))
        yield [first, *islice(items, size * per_batch - 1)]
