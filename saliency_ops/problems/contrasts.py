"""A target that is explained against a foil: why this class, and not that one?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from saliency_ops.basics.arrays import Floats, softmax
from saliency_ops.problems.base import Objective, Target


@dataclass(frozen=True, kw_only=True)
class Contrast(Target):
    """The target's logit less the foil's. It is scored as if the model had only these two classes."""

    foil_index: int
    weights: tuple[float, float] = (1, 1)  # of the two logits. They differ only in a window of a long text

    def lead(self, outputs: Floats) -> float:
        return float(outputs[self.index]) - float(outputs[self.foil_index])

    def is_ahead(self, outputs: Floats) -> bool:
        """A tie goes to the earlier class, as a prediction does."""
        return self.lead(outputs) > 0 or (self.lead(outputs) == 0 and self.index[0] < self.foil_index)

    def probability(self, outputs: Floats) -> float:
        return math.exp(-np.logaddexp(0, -self.lead(outputs)))

    def shares(self, by_window: Sequence[Floats]) -> list[tuple[float, Target]]:
        """The two classes may rest on different windows, so a window counts by the mean of its shares in them.

        The weights make up for that, so that each logit's gradient is still that of the merged output.
        """
        logits = np.stack(by_window).astype(np.float64)
        shares: list[tuple[float, Target]] = []
        for own, other in zip(softmax(logits[:, self.index[0]]), softmax(logits[:, self.foil_index]), strict=True):
            mean = float(own + other) / 2
            shares.append((mean, replace(self, weights=(float(own) / mean, float(other) / mean)) if mean else self))
        return shares


def contrasts_among(targets: Sequence[Target]) -> list[Contrast]:
    """All of them, or none."""
    found = [target for target in targets if isinstance(target, Contrast)]
    assert len(found) in (0, len(targets)), "either all the targets of a pass have a foil, or none has"
    return found


def contrast_scalars(outputs: Tensor, contrasts: Sequence[Contrast], objective: Objective) -> Tensor:
    columns = torch.tensor([(*each.index, each.foil_index) for each in contrasts], device=outputs.device)
    logits = outputs.gather(1, columns)
    if objective in (Objective.LOGIT, Objective.MARGIN):
        logits = logits * outputs.new_tensor([each.weights for each in contrasts])
    leads = logits[:, 0] - logits[:, 1]
    return -functional.logsigmoid(leads) if objective is Objective.LOSS else leads
