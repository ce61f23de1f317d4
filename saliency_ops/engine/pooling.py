"""An embedding model's pooling, as both engines do it."""

from torch import Tensor

from saliency_ops.engine.trace import Tape
from saliency_ops.engine.variants import Grid
from saliency_ops.models.pooling import SentenceHead
from saliency_ops.problems.sentences import IS_POOLED


def pooled(head: SentenceHead, states: Tensor, grid: Grid, tape: Tape, block: int) -> Tensor:
    """(batch, features) from the last block's states. Gates weight them, or a shut token would still reach the head."""
    is_pooled = grid.visible & grid.inputs[IS_POOLED] if IS_POOLED in grid.inputs else grid.visible
    weights = is_pooled.float()
    if head.mixes_tokens and tape.gates is not None:
        shares = tape.gated(block, weights[:, None, None, :], first_query=None)[:, 0, 0]
        weights = shares / shares.detach().amax(1, keepdim=True).clamp_min(1e-30)
    return head.pool(states, is_pooled, weights, grid.positions)
