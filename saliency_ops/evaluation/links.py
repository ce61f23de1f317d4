"""Whether the judge links a cue to a class, having learnt the class only from documents that lack the cue."""

from dataclasses import dataclass

import numpy as np

from saliency_ops.basics.arrays import Bools, Floats

# Of the vectors' total variance. So strong a penalty keeps only the class's broad meaning, which carries over from
# whole texts to single words.
_PENALTY = 0.05
_LEAST_DOCUMENTS = 10  # on each side
_LEAST_AREA = 0.7  # under the ROC curve on held-out documents. Below it, the judge does not understand the task
_DEVIATIONS_PER_MEDIAN = 1.4826  # of a normal distribution


@dataclass(frozen=True)
class Probe:
    documents: Floats  # (documents, features)
    is_target: Bools  # by the audited model's prediction
    words: Floats  # (words, features) of random words of the corpus

    def understands(self) -> bool:
        """Whether what it learns from each half of the documents tells the class in the other half."""
        is_even, areas = np.arange(len(self.documents)) % 2 == 0, []
        for half in is_even, ~is_even:
            if (direction := self._direction(half)) is None:
                return False
            scores, is_target = self.documents[~half] @ direction, self.is_target[~half]
            areas.append((scores[is_target][:, None] > scores[~is_target]).mean() if is_target.any() else 0)
        return bool(np.mean(areas) >= _LEAST_AREA)

    def link(self, cue: Floats, holds_cue: Bools) -> float | None:
        """How much the cue alone reads like the class, in standard deviations of the random words."""
        if (direction := self._direction(~holds_cue)) is None:
            return None
        scores = self.words @ direction
        spread = _DEVIATIONS_PER_MEDIAN * np.median(np.abs(scores - np.median(scores)))
        return float((cue @ direction - np.median(scores)) / spread) if spread else None

    def _direction(self, chosen: Bools) -> Floats | None:
        """Ridge regression of the class on the chosen documents."""
        is_target = self.is_target[chosen]
        if min(is_target.sum(), (~is_target).sum()) < _LEAST_DOCUMENTS:
            return None
        vectors = self.documents[chosen] - self.documents[chosen].mean(0)
        covariance = vectors.T @ vectors
        if not (penalty := _PENALTY * np.trace(covariance)):
            return None
        direction: Floats = np.linalg.solve(covariance + penalty * np.eye(len(covariance)), vectors.T @ is_target)
        return direction
