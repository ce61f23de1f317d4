"""Adjust scores so that they have a given sum, without changing their order."""

import math

import numpy as np

from saliency_ops.basics.arrays import Doubles


def summing_to(scores: Doubles, total: float) -> Doubles:
    """Multiply the scores that have the total's sign by a factor, and divide the others by it, to reach the total.

    If no factor can do that, as when no score has the total's sign, add the same amount to every score instead.
    """
    agrees = scores * math.copysign(1, total) > 0
    along, against = abs(scores[agrees].sum()), abs(scores[~agrees].sum())
    if not along or not (total or against):
        return np.asarray(scores + (total - scores.sum()) / max(len(scores), 1))
    # The positive root of along × factor - against / factor = |total|.
    factor = (abs(total) + math.sqrt(total**2 + 4 * along * against)) / (2 * along)
    return np.asarray(scores * np.where(agrees, factor, 1 / factor))
