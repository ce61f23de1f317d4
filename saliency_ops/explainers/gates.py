"""Our own explainer: a search for the fewest tokens whose hiding overturns the target."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import islice

import numpy as np
import torch

from saliency_ops.basics.arrays import Bools, Doubles, Floats, pad, ranks
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.neighbours import with_neighbours
from saliency_ops.explainers.options import Amount, Count
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.explainers.totals import summing_to
from saliency_ops.problems.base import Example, Head, Objective, Target
from saliency_ops.problems.entities import Entities, EntityTarget

# In the first pass the tokens share one gate's worth of attention, but never among more than this many. With lower
# gates, a long text's filler words would rank first.
_MOST_SHARERS = 64
# Once the target is overturned, the search hides this share as many tokens. Each pass improves the ranking, so fewer
# may now be enough; a step smaller than a halving keeps the search near the decision.
_STEP_BACK = Fraction(7, 10)
# Until then it doubles the count, but hides at most this share of the tokens that are left, so that it does not leap
# from one side of the decision to an empty text.
_LARGEST_STEP = Fraction(2, 5)
# So many of the best tokens, and of those with the largest effects on the whole text, are each hidden alone.
_HIDDEN_ALONE = 3
_STANDING_OUT = 2  # a pair's weaker token costs this many times what any third does
_LEAST_OVERLAP = 0.5  # hiding both tokens of a pair loses less than their two losses, by this share of the smaller


def log_odds(head: Head, outputs: Sequence[Floats], targets: Sequence[Target]) -> Doubles:
    return head.scalars(torch.from_numpy(np.stack(outputs)).double(), targets, Objective.ODDS).numpy()


class _Search:
    """One document's gates for the next pass, and its scores so far."""

    def __init__(
        self, example: Example, target: Target, mass: float, content: Bools | None = None, gone: Bools | None = None
    ) -> None:
        self.example, self.target = example, target
        self.content = example.content if content is None else content  # the tokens that it scores
        self.gone = gone  # others, which stay hidden throughout
        self._size = int(self.content.sum())
        self._count: int | None = None  # of hidden tokens
        self.enough: int | None = None  # the last count that overturned the target
        self.scores = np.zeros(len(example))
        opening = min(1, mass / np.clip(self._size, 1, _MOST_SHARERS))
        self.gates = np.where(self.content, opening, 1).astype(np.float32)
        self.seen: dict[bytes, tuple[Floats, Floats]] = {}  # by gates: their effects, and the outputs
        self.without: dict[tuple[int, ...], Floats] = {}  # the outputs with one position hidden, or two

    def hiding(self, hidden: Bools) -> Variant:
        return Variant(self.example, hidden if self.gone is None else hidden | self.gone)

    def advance(self, head: Head) -> None:
        """Add the last pass's effects to the scores, and shut the gates of the best tokens for the next pass."""
        effects, outputs = self.seen[self.gates.tobytes()]
        self.scores += effects / max(np.abs(effects).sum(), np.finfo(np.float32).tiny)
        holds = head.holds(self.example, outputs, self.target)
        self._count = max(1, min(self._next_count(holds), self._size - 1))
        is_hidden = (ranks(self.scores, self.content) < self._count) & self.content
        self.gates = np.where(is_hidden, 0, 1).astype(np.float32)

    def _next_count(self, holds: bool) -> int:
        """How many tokens to hide next, given whether the target was still predicted in the last pass."""
        if (count := self._count) is None:  # a longer text has more evidence, but not in proportion
            return round(math.sqrt(self._size))
        if not holds:
            self.enough = count
            return math.floor(_STEP_BACK * count)
        if self.enough is None:
            return count + max(1, min(count, math.floor(_LARGEST_STEP * (self._size - count))))
        halfway = math.ceil((count + self.enough) / 2)
        return min(halfway, self.enough - 1)

    def losses(self, whole: Floats, head: Head) -> dict[tuple[int, ...], float]:
        """What each hiding in `without` costs in log-odds, the most first."""
        outputs = [whole, *self.without.values()]
        whole_odds, *others = log_odds(head, outputs, [self.target] * len(outputs))
        return dict(sorted(zip(self.without, whole_odds - others, strict=True), key=lambda each: -each[1]))


@explainer(
    "gates",
    version=4,
    paper="ours",
    cost="up to 1 pass for each of passes, and 9 predictions",
    options={"passes": Count(10), "mass": Amount(1)},
)
def gates(batch: Batch, passes: int, mass: float) -> Attribution:
    """What opening each token's gate does to the log-odds, in texts on either side of the decision.

    The first pass reads an almost empty text, where gradients are not saturated. Each later one hides the best tokens
    so far, so that redundant evidence shows: more of them while the target holds, and fewer once it is overturned.
    The last reads the whole text.
    """
    if isinstance(batch.engine.problem.head, Entities):
        return Attribution(torch.from_numpy(pad(_of_entities(batch, passes, mass))))
    searches = [_Search(example, target, mass) for example, target in zip(batch.examples, batch.targets, strict=True)]
    return Attribution(torch.from_numpy(pad(_searched(batch, searches, passes, batch.outputs))))


def _of_entities(batch: Batch, passes: int, mass: float) -> list[Doubles]:
    """A shut gate does not take a token from itself, so gates cannot weigh the tokens at which an entity is read.

    Those are really hidden instead, and the log-odds are split between them and their context by Shapley's rule: each
    side gets the mean of what it adds with and without the other. So the context gets two shorter searches.
    """
    owns, searches = [], []
    for example, target in zip(batch.examples, batch.targets, strict=True):
        assert isinstance(target, EntityTarget)
        owns.append(own := np.isin(np.arange(len(example)), target.own))
        searches += [_Search(example, target, mass, example.content & ~own, gone) for gone in (None, own)]
    found = _searched(batch, searches, math.ceil(passes / 2))
    every = zip(found[::2], found[1::2], _own_scores(batch, owns), strict=True)
    return [(with_own + without_own) / 2 + own for with_own, without_own, own in every]


def _own_scores(batch: Batch, owns: Sequence[Bools]) -> list[Doubles]:
    """The mean of what each own token adds to the rest of the text and to an empty one, scaled to their joint gain."""
    variants = []
    for example, own in zip(batch.examples, owns, strict=True):
        parts = [np.zeros_like(own), own, *(np.arange(len(own)) == position for position in np.flatnonzero(own))]
        variants += [Variant(example, gone) for part in parts for gone in (part, example.content & ~part)]
    outputs, rows = iter(batch.engine.outputs(variants)), []
    for target, own in zip(batch.targets, owns, strict=True):
        count = 2 * (2 + int(own.sum()))
        odds = log_odds(batch.engine.problem.head, list(islice(outputs, count)), [target] * count)
        (whole, empty), (without, alone) = odds[:2], odds[2:].reshape(-1, 2).T
        gains = (whole - without + alone - empty) / 2
        rows.append(scores := np.zeros(len(own)))
        scores[own] = summing_to(gains[1:], gains[0])
    return rows


def _searched(
    batch: Batch, searches: Sequence[_Search], passes: int, wholes: Sequence[Floats] | None = None
) -> list[Doubles]:
    head = batch.engine.problem.head
    for _ in range(max(passes - 1, 1)):
        _run(batch, searches)
        for search in searches:
            search.advance(head)
    wholes = wholes or batch.engine.outputs([Variant(each.example, each.gone) for each in searches])
    if passes > 1:
        _hide_strongest_alone(batch, searches)
        _hide(
            batch, [(each, _best_two(each.losses(whole, head))) for each, whole in zip(searches, wholes, strict=True)]
        )
    empties = batch.engine.outputs([each.hiding(each.content) for each in searches])
    return [_in_log_odds(*each, head) for each in zip(searches, wholes, empties, strict=True)]


def _run(batch: Batch, every: Sequence[_Search]) -> None:
    """One pass with each search's current gates, unless that search has already tried them."""
    searches = [search for search in every if search.gates.tobytes() not in search.seen]
    variants = [Variant(search.example, search.gone, gates=search.gates) for search in searches]
    needs = Needs(gates=True, objective=Objective.ODDS)
    for trace in batch.engine.trace(variants, [search.target for search in searches], needs):
        effects = torch.stack(list(trace.gate_effects.values())).sum(0).cpu().numpy()
        for index, row, outputs in zip(trace.indices, effects, trace.outputs, strict=True):
            search = searches[index]
            of_content = np.where(search.content, row[: len(search.example)], 0)
            search.seen[search.gates.tobytes()] = of_content, outputs


def _hide_strongest_alone(batch: Batch, searches: Sequence[_Search]) -> None:
    """Read the whole text, and then predict without each of the tokens that seem to matter most.

    This finds a word that only switches on another word, since the gradient shows little of its real effect.
    """
    for search in searches:
        search.gates = np.ones_like(search.gates)
    _run(batch, searches)
    checked = []
    for search in searches:
        (effects, _), content = search.seen[search.gates.tobytes()], search.content
        is_checked = np.minimum(ranks(search.scores, content), ranks(np.abs(effects), content)) < _HIDDEN_ALONE
        checked += [(search, (int(position),)) for position in np.flatnonzero(is_checked & content)]
    _hide(batch, checked)


def _best_two(losses: dict[tuple[int, ...], float]) -> tuple[int, ...]:
    """The two tokens whose losses stand out from the others', or none."""
    second, third, *_ = *list(losses.values())[1:], 0, 0
    return sum(list(losses)[:2], ()) if second > _STANDING_OUT * max(third, 0) else ()


def _hide(batch: Batch, wanted: Sequence[tuple[_Search, tuple[int, ...]]]) -> None:
    wanted = [(search, positions) for search, positions in wanted if positions]
    variants = [each.hiding(np.isin(np.arange(len(each.example)), positions)) for each, positions in wanted]
    for (search, positions), outputs in zip(wanted, batch.engine.outputs(variants), strict=True):
        search.without[positions] = outputs


def _in_log_odds(search: _Search, whole: Floats, empty: Floats, head: Head) -> Doubles:
    """Turn the search's shares into scores that sum to the log-odds of the whole text, less those of the empty one."""
    outputs = [whole, empty, *search.without.values(), *(each for _, each in search.seen.values())]
    odds = log_odds(head, outputs, [search.target] * len(outputs))
    scores, content = search.scores.copy(), search.content
    scores *= np.ptp(odds) / (np.abs(scores).sum() or 1)
    _raise_to_losses(scores, search.losses(whole, head))
    if search.enough:
        scores[content] = with_neighbours(scores[content], search.enough)
    scores[content] = summing_to(scores[content], odds[0] - odds[1])
    return scores


def _raise_to_losses(scores: Doubles, losses: dict[tuple[int, ...], float]) -> None:
    """A token scores at least what hiding it costs. Two that only act together go before all the others."""
    for (position, *others), loss in losses.items():
        if loss > 0 and not others:
            scores[position] = max(scores[position], loss)
    for pair in (positions for positions in losses if len(positions) == 2):
        alone = np.array([losses[position,] for position in pair])
        if alone.sum() - losses[pair] > _LEAST_OVERLAP * alone.min():
            scores[list(pair)] = np.maximum(scores[list(pair)], np.delete(scores, pair).max(initial=0) + alone)
