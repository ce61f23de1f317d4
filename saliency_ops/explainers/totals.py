"""Give scores a sum, and keep their order."""

import math

import numpy as np

from saliency_ops.explainers.sampling import Doubles


def summing_to(scores: Doubles, total: float, size: float) -> Doubles:
    """Scaled so that the absolute values sum to `size`; then one sign is stretched and the other shrunk by one factor.

    Every score keeps its sign, unless none has the total's. Then they all move by the same amount.
    """
    scaled = scores * (size / magnitude) if (magnitude := np.abs(scores).sum()) else scores
    agrees = scaled * math.copysign(1, total) > 0
    along, against = abs(scaled[agrees].sum()), abs(scaled[~agrees].sum())
    if not along or not (total or against):
        return np.asarray(scaled + (total - scaled.sum()) / max(len(scaled), 1))
    factor = (abs(total) + math.sqrt(total**2 + 4 * along * against)) / (2 * along)
    return np.asarray(scaled * np.where(agrees, factor, 1 / factor))
