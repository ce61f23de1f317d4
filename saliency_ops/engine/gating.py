"""Gated attention, and what a token's gate does to the target between shut and open.

The gradient at a gate is a poor guide, because the softmax saturates. It overrates a shut gate whose token would soon
take all of a query's attention, and underrates an open one whose token has it already. So the change in each query's
mixture of values is computed exactly, and only the effect of that change on the target is taken to be linear.
"""

from collections.abc import Callable

import torch
from torch import Tensor

_TINY = torch.finfo(torch.float32).tiny
# The effect is divided by the attention that the other keys have. This floor keeps it finite where they have none.
_LEAST_REST = 0.02


def with_prefix(gates: Tensor, key_count: int) -> Tensor:
    """(batch, keys) with an open gate for each key before the gates' own."""
    return torch.nn.functional.pad(gates, (key_count - gates.shape[-1], 0), value=1)


class GatedMap:
    """(batch, heads, queries, keys) attention, with each key's weight scaled by its gate and the rows normalised again.

    A token sees itself in full. `first_query` is the first query's own key, or None if the queries are not tokens.
    If there are more keys than gates, the first keys are a prompt's prefix, which is always open.
    """

    def __init__(self, softmax: Tensor, gates: Tensor, first_query: int | None) -> None:
        self._shared = softmax.shape[-1] - gates.shape[-1]
        keys, gates = torch.arange(softmax.shape[-1], device=softmax.device), with_prefix(gates, softmax.shape[-1])
        start = len(keys) if first_query is None else self._shared + first_query
        self._is_other = keys != torch.arange(start, start + softmax.shape[-2], device=softmax.device)[:, None]
        gated = softmax * torch.where(self._is_other, gates[:, None, None, :], 1.0)
        self._softmax, self._totals = softmax, gated.sum(-1, keepdim=True).clamp_min(_TINY)
        self.weights = gated / self._totals

    def reader(self) -> Callable[[Tensor], Tensor]:
        """A function from the target's gradient at the weights to the gates' (batch, keys) effects, with no graph."""
        softmax, totals, weights = (each.detach() for each in (self._softmax, self._totals, self.weights))
        is_other, shared = self._is_other, self._shared

        def effects(gradients: Tensor) -> Tensor:
            rest, opened = (1 - weights).clamp_min_(_LEAST_REST), softmax / totals
            leads = gradients - torch.linalg.vecdot(weights, gradients)[..., None]
            # Open, a key takes opened / (opened + rest) of the mixture; it leads the other keys by leads / rest.
            by_query: Tensor = leads.mul_(opened).div_(opened.add_(rest).mul_(rest)).sum(1)
            return torch.where(is_other, by_query, 0).sum(1)[:, shared:]

        return effects
