"""Ways to read a trace's attention maps, which several explainers have in common."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from saliency_ops.engine.trace import Needs, Trace
from saliency_ops.engine.variants import Variant
from saliency_ops.errors import InputError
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
    """(batch, keys) the mean over the real queries."""
    visible = batch.trace.grid.visible
    return _mix(visible / visible.sum(-1, keepdim=True), maps)


def readout_row(batch: Batch, maps: Tensor) -> Tensor:
    """(batch, ..., keys) the query that the head reads."""
    return maps[torch.arange(len(maps), device=maps.device), ..., _readouts(batch), :]


def without_readout(batch: Batch, scores: Tensor) -> Tensor:
    return scores.scatter(1, _readouts(batch)[:, None], 0)


def roll_out(batch: Batch, maps: Sequence[Tensor], normalise: bool) -> Tensor:
    """The readout's row of the product of I + map, last block on the left. `normalise` scales each row to sum to 1.

    One row is carried down through the blocks, so no two maps are ever multiplied.
    """
    row = torch.zeros_like(maps[0][:, 0]).scatter_(1, _readouts(batch)[:, None], 1)
    for each in reversed(maps):
        row = row / (1 + each.sum(-1)) if normalise else row
        row = row + _mix(row, each)
    return row


def _mix(weights: Tensor, maps: Tensor) -> Tensor:
    return (weights[:, None] @ maps)[:, 0]


def _readouts(batch: Batch) -> Tensor:
    if "readouts" not in batch.shared:
        known = [example.readout for example in batch.examples]
        found = _probe_readouts(batch) if None in known else known
        batch.shared["readouts"] = torch.tensor(found, device=batch.engine.device)
    return batch.shared["readouts"]


def _probe_readouts(batch: Batch) -> list[int]:
    """Where the problem does not say which position the head reads, the last hidden state's gradient does."""
    last, found = batch.engine.layer_count, [0] * len(batch.examples)
    variants = [Variant(example) for example in batch.examples]
    for trace in batch.engine.trace(variants, batch.targets, Needs(hidden=frozenset({last}))):
        is_read = trace.hidden_grads[last].abs().sum(-1) > 0
        if (is_read.sum(-1) > 1).any():
            raise InputError("Its head reads several positions, so no one row of attention stands for the prediction.")
        for index, position in zip(trace.indices, is_read.byte().argmax(-1).tolist(), strict=True):
            found[index] = position
    return found
