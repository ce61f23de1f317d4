import numpy as np
import torch

from saliency_ops.arrays import Bools, Floats, pad, ranks
from saliency_ops.engine.trace import Needs
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.options import Amount, Count
from saliency_ops.explainers.registry import Attribution, Batch, explainer
from saliency_ops.problems.base import Objective


@explainer(
    "gates", version=1, paper="ours", cost="1 pass for each of passes", options={"passes": Count(4), "mass": Amount(1)}
)
def gates(batch: Batch, passes: int, mass: float) -> Attribution:
    """What each token adds to an almost empty text, where gradients are not saturated.

    Every token's attention is turned down until the text weighs as much as `mass` tokens, and the gradient of the
    logit margin at those gates is averaged over passes. The best tokens so far sit out the next pass, so that weaker
    or redundant evidence shows.
    """
    content = pad([example.content for example in batch.examples])
    counts = content.sum(-1, keepdims=True)
    openings = np.where(content, np.minimum(1, mass / np.maximum(counts, 1)), 1).astype(np.float32)
    totals, turns, live = np.zeros(content.shape), np.zeros(content.shape), content
    for done in range(1, passes + 1):
        gradients = _gate_gradients(batch, openings, hidden=content & ~live) * live
        totals += gradients / np.maximum(np.abs(gradients).sum(-1, keepdims=True), np.finfo(np.float32).tiny)
        turns += live
        scores = totals / np.maximum(turns, 1)
        live = content & (ranks(scores, content) >= np.round(counts * done / (2 * passes)))
    return Attribution(torch.from_numpy(scores))


def _gate_gradients(batch: Batch, openings: Floats, hidden: Bools) -> Floats:
    variants = [
        Variant(example, removed=hidden[row, : len(example)], gates=openings[row, : len(example)])
        for row, example in enumerate(batch.examples)
    ]
    gradients = np.zeros_like(openings)
    for trace in batch.engine.trace(variants, batch.targets, Needs(gates=True, objective=Objective.MARGIN)):
        assert trace.gate_grads is not None
        gradients[trace.indices, : trace.gate_grads.shape[1]] = trace.gate_grads.cpu().numpy()
    return gradients
