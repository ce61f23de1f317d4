"""Order a text's weak scores by the evidence around them, since their own order is mostly noise."""

import numpy as np

from saliency_ops.basics.arrays import Doubles

# The best tokens keep their scores: twice as many as overturn the target, and all that matter in a sentence.
_KEPT_FACTOR, _LEAST_KEPT = 2, 12
_REACH = 8  # tokens on either side
_DECAY = 2  # a neighbour this many tokens further away counts 1/e as much
_WEIGHT = 2  # of all the neighbours together, against a token's own score


def with_neighbours(scores: Doubles, enough: int) -> Doubles:
    """The same scores, with the weak ones dealt out again: the largest go to the tokens of the decisive phrases.

    `enough` is the number of the best tokens whose hiding overturns the target.
    """
    kept_count = max(_KEPT_FACTOR * enough, _LEAST_KEPT)
    if len(scores) <= kept_count:
        return scores
    weak = np.flatnonzero(np.abs(scores) < np.sort(scores)[-kept_count])
    distances = np.abs(np.arange(-_REACH, _REACH + 1))
    weights = np.where(distances > 0, np.exp(-distances / _DECAY), 0)
    around = np.convolve(scores.clip(0), weights / weights.sum())[_REACH:-_REACH]
    dealt = scores.copy()
    dealt[weak[np.argsort((scores + _WEIGHT * around)[weak], kind="stable")]] = np.sort(scores[weak])
    return dealt
