"""Ways to read a trace's attention maps, which several explainers have in common."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from saliency_ops.basics.arrays import pad
from saliency_ops.engine.hardware import to_device
from saliency_ops.engine.trace import Needs, Trace
from saliency_ops.engine.variants import Variant
from saliency_ops.explainers.registry import Batch

Map = Callable[[Trace, int], Tensor]  # a block's (batch, heads, queries, keys)


def attention(trace: Trace, block: int) -> Tensor:
    return trace.attention[block]


def gradient(trace: Trace, block: int) -> Tensor:
    return trace.attention_grads[block]


def positive_gradient(trace: Trace, block: int) -> Tensor:
    return trace.attention_grads[block].relu()


def product(trace: Trace, block: int) -> Tensor:
    return trace.attention[block] * trace.attention_grads[block]


def positive_product(trace: Trace, block: int) -> Tensor:
    return product(trace, block).relu_()


def every_block(count: int) -> frozenset[int]:
    return frozenset(range(1, count + 1))


def head_means(batch: Batch, kind: Map, blocks: Sequence[int] | None = None) -> list[Tensor]:
    """The (batch, queries, keys) mean over heads, by default of every block from the input on."""
    blocks = range(1, batch.engine.layer_count + 1) if blocks is None else blocks
    for block in blocks:
        if (kind, block) not in batch.shared:
            batch.shared[kind, block] = kind(batch.trace, block).mean(1)
    return [batch.shared[kind, block] for block in blocks]


def received(batch: Batch, maps: Tensor) -> Tensor:
    """(batch, keys) what each key receives, averaged over the queries that are not padding."""
    return _mix(_equal_weights(batch.trace.grid.visible), maps)


def readout_row(batch: Batch, maps: Tensor) -> Tensor:
    """(batch, ..., keys) the maps' row at the position that the head reads, or the mean row if it reads several."""
    return torch.einsum("bq,b...qk->b...k", _readouts(batch), maps)


def without_readout(batch: Batch, scores: Tensor) -> Tensor:
    """Set the score to zero at the position that the head reads, if that is a special one such as [CLS]."""
    return scores.masked_fill((_readouts(batch) > 0) & ~content(batch), 0)


def content(batch: Batch) -> Tensor:
    return to_device(pad([example.content for example in batch.examples]), batch.engine.device)


def roll_out(batch: Batch, maps: Sequence[Tensor], normalise: bool) -> tuple[Tensor, Tensor]:
    """Multiply the blocks' (I + map), last block on the left, and take the row at the position that the head reads.

    The row is returned as two terms: what came through the identities alone, and the rest.

    One row is carried down through the blocks, so no two maps are ever multiplied. `normalise` scales each factor's
    rows to sum to 1.
    """
    own, rest = _readouts(batch), torch.zeros_like(maps[0][:, 0])
    for each in reversed(maps):
        if normalise:
            total = 1 + each.sum(-1)
            own, rest = own / total, rest / total
        rest = rest + _mix(own + rest, each)
    return own, rest


def _equal_weights(is_chosen: Tensor) -> Tensor:
    """Weights that take the mean over the chosen positions."""
    return torch.where(is_chosen, 1 / is_chosen.sum(-1, keepdim=True), 0)


def _mix(weights: Tensor, maps: Tensor) -> Tensor:
    return (weights[:, None] @ maps)[:, 0]


def _readouts(batch: Batch) -> Tensor:
    """(batch, queries) equal weights on the positions that the head reads."""
    if "readouts" not in batch.shared:
        is_read = torch.zeros_like(batch.trace.grid.visible)
        if all(example.readout is not None for example in batch.examples):
            is_read[range(len(is_read)), batch.trace.grid.readouts] = True
        else:  # the head reads the positions at which the last hidden state has a gradient
            last, variants = batch.engine.layer_count, [Variant(example) for example in batch.examples]
            for trace in batch.engine.trace(variants, batch.targets, Needs(hidden=frozenset({last}))):
                is_read[trace.indices, : trace.grid.visible.shape[1]] = trace.hidden_grads[last].abs().sum(-1) > 0
        batch.shared["readouts"] = _equal_weights(is_read)
    return batch.shared["readouts"]
