"""Chefer et al.'s tests on images. They judge the patches' scores after upsampling, pixel by pixel."""

from collections.abc import Sequence

import numpy as np

from saliency_ops.basics.arrays import Bools, Floats
from saliency_ops.engine.model import Model
from saliency_ops.engine.variants import Variant
from saliency_ops.evaluation.games import Step, finite_outputs, step_of
from saliency_ops.evaluation.metrics.registry import CHEFER, Case, Result, is_image, metric
from saliency_ops.problems.images import Images, pixel_scores
from saliency_ops.problems.pictures import FOREGROUND, UNLABELLED

_TENTHS = range(10)  # from 0 to 90% of the pixels, as in the authors' script
_CASES_AT_ONCE = 8  # bounds the memory, since each step of each case is a whole image


@metric("positive_auc", version=1, paper=CHEFER, suits=is_image, is_game=True)
def positive(model: Model, cases: Sequence[Case]) -> list[list[Step]]:
    """Predictions as the highest-scored pixels turn black."""
    return _perturb(model, cases, "positive", -1)


@metric("negative_auc", version=1, paper=CHEFER, suits=is_image, is_game=True)
def negative(model: Model, cases: Sequence[Case]) -> list[list[Step]]:
    """Predictions as the lowest-scored pixels turn black."""
    return _perturb(model, cases, "negative", 1)


def _perturb(model: Model, cases: Sequence[Case], game: str, sign: int) -> list[list[Step]]:
    images, steps = model.problem.inputs, []
    assert isinstance(images, Images)
    for start in range(0, len(cases), _CASES_AT_ONCE):
        group = [(case, _blackest(case, sign)) for case in cases[start : start + _CASES_AT_ONCE]]
        variants = [Variant(images.blackened(case.example, gone)) for case, masks in group for gone in masks[1:]]
        scored = iter(finite_outputs(model, variants))
        for case, masks in group:
            outputs = [case.outputs, *(next(scored) for _ in masks[1:])]
            steps.append([step_of(model, case, game, n / 10, int(masks[n].sum()), outputs[n]) for n in _TENTHS])
    return steps


def _blackest(case: Case, sign: int) -> list[Bools]:
    heat = pixel_scores(case.example, case.scores)
    places = np.argsort(np.argsort(sign * heat, axis=None, kind="stable")).reshape(heat.shape)
    return [places < tenths * heat.size // 10 for tenths in _TENTHS]


@metric("pixel_accuracy", version=1, paper=CHEFER, suits=is_image, needs="mask")
def pixel_accuracy(model: Model, cases: Sequence[Case]) -> list[list[Result]]:
    """The share of labelled pixels that are on the right side of their image's mean score."""
    return [
        [Result(int((is_high == is_object).sum()), len(is_object)) for _, is_high, is_object in _labelled(case)]
        for case in cases
    ]


@metric("mean_iou", version=1, paper=CHEFER, suits=is_image, needs="mask")
def mean_iou(model: Model, cases: Sequence[Case]) -> list[list[Result]]:
    """Intersection over union, pooled over the images, and then averaged over foreground and background."""
    return [
        [
            Result(int((ours & theirs).sum()), int((ours | theirs).sum()), part=part)
            for _, high, truth in _labelled(case)
            for part, ours, theirs in (("foreground", high, truth), ("background", ~high, ~truth))
        ]
        for case in cases
    ]


@metric("mean_ap", version=1, paper=CHEFER, suits=is_image, needs="mask")
def mean_ap(model: Model, cases: Sequence[Case]) -> list[list[Result]]:
    """One average precision an image, over each pixel twice: as foreground by its score, and as background."""

    def precision(heat: Floats, is_object: Bools) -> Result:
        _, level, sizes = np.unique(-np.concatenate([1 - heat, heat]), return_inverse=True, return_counts=True)
        hits = np.bincount(level, np.concatenate([~is_object, is_object]))
        return Result(float(hits @ (hits.cumsum() / sizes.cumsum()) / hits.sum()))

    return [[precision(heat, is_object) for heat, _, is_object in _labelled(case)] for case in cases]


def _labelled(case: Case) -> list[tuple[Floats, Bools, Bools]]:
    """For the labelled pixels: their scores, whether each is above the image's mean, and whether it is foreground.

    The list has that one item, or none if no pixel is labelled.
    """
    if case.mask is None or not (known := case.mask != UNLABELLED).any():
        return []
    heat = pixel_scores(case.example, case.scores)
    return [(heat[known], heat[known] > heat.mean(), case.mask[known] == FOREGROUND)]
