"""Random scores, which the other explainers are compared with."""

import torch

from saliency_ops.basics.arrays import pad
from saliency_ops.explainers.options import Count
from saliency_ops.explainers.registry import Attribution, Batch, explainer


@explainer(
    "random", version=1, paper="Hou and Castanon 2023", cost="none", options={"draws": Count(1)}, is_yardstick=True
)
def random(batch: Batch, draws: int) -> Attribution:
    """A uniformly random order. The games call it `draws` times, each with another seed, and average the results."""
    return Attribution(torch.from_numpy(pad([batch.generator(each).random(len(each)) for each in batch.examples])))
