"""Our own explainer: a search for the fewest tokens whose hiding overturns the target."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from saliency_ops.basics.arrays import Floats, pad, ranks
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.options import Amount, Count
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.explainers.sampling import Doubles
from saliency_ops.explainers.totals import summing_to
from saliency_ops.problems.base import Example, Head, Objective, Target

_SHORT = 64  # tokens. A longer text keeps the gates of this length: lower ones put its filler first
_CHECKED = 2  # tokens that are also hidden alone


class _Search:
    """One document's gates for the next pass, and its scores so far."""

    def __init__(self, example: Example, target: Target, mass: float) -> None:
        self.example, self.target = example, target
        self._size = int(example.content.sum())
        self._count: int | None = None  # of hidden tokens
        self._enough: int | None = None  # the last count that overturned the target
        self.scores = np.zeros(len(example))
        self.gates = np.where(example.content, min(1, mass / np.clip(self._size, 1, _SHORT)), 1).astype(np.float32)
        self.seen: dict[bytes, tuple[Floats, Floats]] = {}  # by gates: their effects, and the outputs
        self.without: dict[int, Floats] = {}  # the outputs with one position hidden

    def advance(self, head: Head) -> None:
        effects, outputs = self.seen[self.gates.tobytes()]
        self.scores += effects / max(np.abs(effects).sum(), np.finfo(np.float32).tiny)
        holds = any(
            (each.index, each.sign) == (self.target.index, self.target.sign)
            for each in head.predictions(self.example, outputs)
        )
        self._count = max(1, min(self._next_count(holds), self._size - 1))
        self.gates = (ranks(self.scores, self.example.content) >= self._count).astype(np.float32)

    def _next_count(self, holds: bool) -> int:
        if (count := self._count) is None:
            return round(math.sqrt(self._size))
        if not holds:
            self._enough = count
            return 7 * count // 10
        if self._enough is None:
            return count + max(1, min(count, 2 * (self._size - count) // 5))
        return min((count + self._enough + 1) // 2, self._enough - 1)


@explainer(
    "gates",
    version=3,
    paper="ours",
    cost="up to 1 pass for each of passes, and 3 predictions",
    options={"passes": Count(10), "mass": Amount(1)},
)
def gates(batch: Batch, passes: int, mass: float) -> Attribution:
    """What opening each token's gate does to the log-odds, in texts on either side of the decision.

    The first pass reads an almost empty text, where gradients are not saturated. Each later one hides the best tokens
    so far, so that redundant evidence shows: more of them while the target holds, and fewer once it is overturned.
    The last reads the whole text.
    """
    head = batch.engine.problem.head
    searches = [_Search(example, target, mass) for example, target in zip(batch.examples, batch.targets, strict=True)]
    for _ in range(max(passes - 1, 1)):
        _run(batch, searches)
        for search in searches:
            search.advance(head)
    if passes > 1:
        _check(batch, searches)
    wholes = batch.outputs or batch.engine.outputs([Variant(example) for example in batch.examples])
    empties = batch.engine.outputs([Variant(example, example.content) for example in batch.examples])
    return Attribution(
        torch.from_numpy(pad([_sized(*each, head) for each in zip(searches, wholes, empties, strict=True)]))
    )


def _run(batch: Batch, every: Sequence[_Search]) -> None:
    searches = [search for search in every if search.gates.tobytes() not in search.seen]
    variants = [Variant(search.example, gates=search.gates) for search in searches]
    needs = Needs(gates=True, objective=Objective.ODDS)
    for trace in batch.engine.trace(variants, [search.target for search in searches], needs):
        effects = torch.stack(list(trace.gate_effects.values())).sum(0).cpu().numpy()
        for index, row, outputs in zip(trace.indices, effects, trace.outputs, strict=True):
            search = searches[index]
            search.seen[search.gates.tobytes()] = row[: len(search.example)] * search.example.content, outputs


def _check(batch: Batch, searches: Sequence[_Search]) -> None:
    """A word that only switches on another has almost no gradient, shut or open. So the strongest are hidden alone."""
    for search in searches:
        search.gates = np.ones_like(search.gates)
    _run(batch, searches)
    checked = []
    for search in searches:
        effects, _ = search.seen[search.gates.tobytes()]
        is_checked = (ranks(np.abs(effects), search.example.content) < _CHECKED) & search.example.content
        checked += [(search, int(position)) for position in np.flatnonzero(is_checked)]
    variants = [Variant(search.example, np.arange(len(search.example)) == position) for search, position in checked]
    for (search, position), outputs in zip(checked, batch.engine.outputs(variants), strict=True):
        search.without[position] = outputs


def _sized(search: _Search, whole: Floats, empty: Floats, head: Head) -> Doubles:
    rows = [whole, empty, *search.without.values(), *(outputs for _, outputs in search.seen.values())]
    odds = head.scalars(torch.from_numpy(np.stack(rows)).double(), [search.target] * len(rows), Objective.ODDS).numpy()
    scores, content = search.scores.copy(), search.example.content
    scores *= np.ptp(odds) / (np.abs(scores).sum() or 1)
    for position, loss in zip(search.without, odds[0] - odds[2:], strict=False):
        if loss > 0:
            scores[position] = max(scores[position], loss)
    scores[content] = summing_to(scores[content], odds[0] - odds[1])
    return scores
