"""Baselines that remove tokens and watch the target. They need no gradients, and never remove a special token."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Bools, Doubles, Ints, pad
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.options import AutoCount, Choice, Count
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.explainers.sampling import completeness, values
from saliency_ops.problems.base import Example, Objective, Removal

_REMOVAL = Choice("pad", ("hide",))
# LIME's chance of removing each token, and its ridge penalty, are those of Thermostat (Feldhus et al., 2021).
_LIME_REMOVES = 0.3
_LIME_PENALTY = 1
# The regression has one unknown for each token. With fewer samples than this, its scores change with the seed.
_LIME_SAMPLES_A_TOKEN = 10
_LIME_FEWEST_SAMPLES = 200


@explainer("leave-one-out", version=1, paper="Li et al. 2016", cost="1 prediction a token", only_predicts=True)
def leave_one_out(batch: Batch) -> Attribution:
    """What the logit margin loses when a token is hidden."""
    return _occlude(batch, 1, "hide", Objective.MARGIN)


@explainer(
    "occlusion",
    version=1,
    paper="Zeiler and Fergus 2014",
    cost="1 prediction a token",
    options={"window": Count(3), "removal": _REMOVAL},
    only_predicts=True,
)
def occlusion(batch: Batch, window: int, removal: str) -> Attribution:
    """What the logit loses when a window of tokens is removed, averaged over the windows that cover a token."""
    return _occlude(batch, window, removal, Objective.LOGIT)


def _occlude(batch: Batch, window: int, removal: str, objective: Objective) -> Attribution:
    def runs(count: int) -> Bools:
        places, starts = np.arange(count), np.arange(max(1, count - window + 1))[:, None]
        return (starts <= places) & (places - starts < window)

    def windows(example: Example) -> Bools:
        """Runs of tokens, or squares of patches."""
        return reduce(np.kron, map(runs, example.patch_grid or [_size(example)])).astype(bool)

    found = _values(batch, lambda example: [np.zeros(_size(example), bool), *windows(example)], removal, objective)
    covers = (windows(example).astype(np.float64) for example in batch.examples)
    scores = [(each[0] - each[1:]) @ cover / cover.sum(0) for each, cover in zip(found, covers, strict=True)]
    return Attribution(_placed(batch, scores))


@explainer(
    "shapley",
    version=1,
    paper="Castro et al. 2009",
    cost="1 prediction a token and sample",
    options={"samples": Count(25), "removal": _REMOVAL},
    only_predicts=True,
)
def shapley(batch: Batch, samples: int, removal: str) -> Attribution:
    """What the logit gains when a token is restored, averaged over random orders of restoring them all."""

    def turns(example: Example) -> Ints:
        """(samples, tokens) when each token is restored."""
        return batch.generator(example).permuted(np.tile(np.arange(_size(example)), (samples, 1)), axis=1)

    def stages(example: Example) -> Iterator[Bools]:
        yield from (np.full(_size(example), is_removed) for is_removed in (True, False))  # both ends of every order
        yield from (order >= done for order in turns(example) for done in range(1, len(order)))

    found, scores = _values(batch, stages, removal), []
    for example, each in zip(batch.examples, found, strict=True):
        gains = np.diff(each[2:].reshape(samples, -1), prepend=each[0], append=each[1])
        scores.append(np.take_along_axis(gains, turns(example), 1).mean(0))
    placed = _placed(batch, scores)
    return Attribution(placed, diagnostics=completeness(placed, [each[1] - each[0] for each in found]))


@explainer(
    "lime",
    version=2,
    paper="Ribeiro et al. 2016",
    cost="1 prediction a sample",
    options={"samples": AutoCount(), "removal": _REMOVAL},
    only_predicts=True,
)
def lime(batch: Batch, samples: int | None, removal: str) -> Attribution:
    """A ridge regression of the logit on which tokens are kept. A sample weighs as much as the share that it keeps."""

    def draws(example: Example) -> Bools:
        count = samples or max(_LIME_FEWEST_SAMPLES, _LIME_SAMPLES_A_TOKEN * _size(example))
        return batch.generator(example).random((count, _size(example))) < _LIME_REMOVES

    found = _values(batch, draws, removal)
    scores = [_ridge(~draws(example), logits) for example, logits in zip(batch.examples, found, strict=True)]
    return Attribution(_placed(batch, scores))


def _ridge(kept: Bools, logits: Doubles) -> Doubles:
    if not kept.any():
        return np.zeros(kept.shape[1])
    indicators = kept.astype(np.float64)
    weights = indicators.mean(1)
    centred = indicators - np.average(indicators, 0, weights)  # which leaves the intercept out of the penalty
    weighted = centred.T * weights
    return np.linalg.solve(weighted @ centred + _LIME_PENALTY * np.eye(kept.shape[1]), weighted @ logits)


def _size(example: Example) -> int:
    return int(example.content.sum())


def _values(
    batch: Batch, masks_of: Callable[[Example], Iterable[Bools]], removal: str, objective: Objective = Objective.LOGIT
) -> list[Doubles]:
    """Each document's target with each mask's tokens removed. A mask has one item per content token."""

    def variants(example: Example) -> Iterator[Variant]:
        for mask in masks_of(example):
            removed = example.content.copy()
            removed[example.content] = mask
            yield Variant(example, removed, Removal(removal))

    return values(batch, variants, objective)


def _placed(batch: Batch, scores: Sequence[Doubles]) -> Tensor:
    """(batch, positions) from the scores of each document's content."""
    content = pad([example.content for example in batch.examples])
    placed = np.zeros(content.shape)
    placed[content] = np.concatenate(scores)
    return torch.from_numpy(placed)
