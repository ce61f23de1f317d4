"""Give scores a sum, and keep their order."""

import math

import numpy as np

from saliency_ops.explainers.sampling import Doubles


def summing_to(scores: Doubles, total: float) -> Doubles:
    """One sign is stretched and the other shrunk, by one factor.

    Every score keeps its sign, unless none has the total's. Then they all move by the same amount.
    """
    agrees = scores * math.copysign(1, total) > 0
    along, against = abs(scores[agrees].sum()), abs(scores[~agrees].sum())
    if not along or not (total or against):
        return np.asarray(scores + (total - scores.sum()) / max(len(scores), 1))
    factor = (abs(total) + math.sqrt(total**2 + 4 * along * against)) / (2 * along)
    return np.asarray(scores * np.where(agrees, factor, 1 / factor))
