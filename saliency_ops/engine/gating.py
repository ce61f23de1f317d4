"""Gated attention, and what a token's gate does to the target between shut and open.

A gradient at the gate would overrate a shut one, whose token might then swamp a query, and underrate one that does so
already. So the change in each query's mixture is exact, and only its effect on the target is taken to be linear.
"""

from collections.abc import Callable

import torch
from torch import Tensor

_TINY = torch.finfo(torch.float32).tiny
_LEAST_REST = 0.02  # a key that has all of a query's attention leaves nothing to compare it with


class GatedMap:
    """(batch, heads, queries, keys) attention, with each key's weight scaled by its gate and the rows normalised again.

    A token sees itself in full. `first_query` is the first query's own key, or None if the queries are not tokens.
    """

    def __init__(self, softmax: Tensor, gates: Tensor, first_query: int | None) -> None:
        keys = torch.arange(softmax.shape[-1], device=softmax.device)
        start = len(keys) if first_query is None else first_query
        self._is_other = keys != torch.arange(start, start + softmax.shape[-2], device=softmax.device)[:, None]
        gated = softmax * torch.where(self._is_other, gates[:, None, None, :], 1.0)
        self._softmax, self._totals = softmax, gated.sum(-1, keepdim=True).clamp_min(_TINY)
        self.weights = gated / self._totals

    def reader(self) -> Callable[[Tensor], Tensor]:
        """From the target's gradient at the weights to each key's (batch, keys) effect. It holds no graph."""
        softmax, totals, weights = (each.detach() for each in (self._softmax, self._totals, self.weights))
        is_other = self._is_other

        def effects(gradients: Tensor) -> Tensor:
            rest, opened = (1 - weights).clamp_min_(_LEAST_REST), softmax / totals
            leads = gradients - torch.linalg.vecdot(weights, gradients)[..., None]
            # Open, a key takes opened / (opened + rest) of the mixture; it leads the other keys by leads / rest.
            by_query: Tensor = leads.mul_(opened).div_(opened.add_(rest).mul_(rest)).sum(1)
            return (by_query * is_other).sum(1)

        return effects
