"""What an explainer asks to see of a pass, the tape that records it, and the trace that it gets.

Blocks are numbered 1..L from the input. Hidden state l is the output of block l; hidden state 0 is block 1's input.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from saliency_ops.arrays import Floats
from saliency_ops.engine.variants import Grid
from saliency_ops.problems.base import Objective, Target


@dataclass(frozen=True)
class Needs:
    """The parts of a pass to keep, each with its gradient."""

    hidden: frozenset[int] = frozenset()
    attention: frozenset[int] = frozenset()
    gates: bool = False
    objective: Objective = Objective.LOGIT

    def __or__(self, other: "Needs") -> "Needs":
        assert self.objective is other.objective, "one backward pass serves one objective"
        return Needs(
            self.hidden | other.hidden, self.attention | other.attention, self.gates or other.gates, self.objective
        )


@dataclass
class Trace:
    """One batch of a pass, in float32, padded on the right. Values at columns that are not visible mean nothing."""

    indices: list[int]  # which of the variants these are
    outputs: list[Floats]
    targets: list[Target]
    grid: Grid
    hidden: dict[int, Tensor] = field(default_factory=dict)  # (batch, columns, features)
    hidden_grads: dict[int, Tensor] = field(default_factory=dict)
    attention: dict[int, Tensor] = field(default_factory=dict)  # (batch, heads, queries, keys)
    attention_grads: dict[int, Tensor] = field(default_factory=dict)
    gate_grads: Tensor | None = None  # (batch, columns)

    def saliency(self, layer: int) -> Tensor:
        """(batch, columns) gradient × activation of a hidden state, summed over features."""
        products: Tensor = torch.linalg.vecdot(self.hidden[layer], self.hidden_grads[layer])
        return products * self.grid.visible


class Tape:
    """An engine shows the tape each hidden state and attention map, and goes on with what the tape hands back.

    The weights are frozen, so the autograd graph starts at the lowest tensor that was asked for.
    """

    def __init__(self, needs: Needs, grid: Grid) -> None:
        self.needs = needs
        self.to_grid: Callable[[Tensor], Tensor] = lambda states: states  # an engine that packs its states undoes it
        self._hidden: dict[int, Tensor] = {}
        self._attention: dict[int, Tensor] = {}
        self._gates = grid.gates
        if needs.gates:
            ones = torch.ones_like(grid.visible, dtype=torch.float32)
            self._gates = (ones if grid.gates is None else grid.gates).requires_grad_()

    def hidden(self, layer: int, states: Tensor) -> Tensor:
        if layer in self.needs.hidden:
            self._hidden[layer] = states.requires_grad_()
        return states

    def wants_map(self, block: int) -> bool:
        """Whether the block must spell out its attention map, which fused attention never does."""
        return self._gates is not None or block in self.needs.attention

    def attention(self, block: int, scores: Tensor) -> Tensor:
        """The map that multiplies the values, from masked (batch, heads, queries, keys) scores."""
        weights = scores.softmax(-1, dtype=torch.float32)
        if self._gates is not None:
            is_self = torch.eye(*weights.shape[-2:], dtype=torch.bool, device=weights.device)
            weights = weights * torch.where(is_self, 1.0, self._gates[:, None, None, :])
            weights = weights / weights.sum(-1, keepdim=True).clamp_min(torch.finfo(torch.float32).tiny)
        if block in self.needs.attention:
            self._attention[block] = weights.requires_grad_()
        return weights

    def rewind(self, outputs: Tensor, cotangent: Tensor, trace: Trace) -> None:
        """Run the backward pass from `cotangent`, the targets' gradient at the outputs, and fill in the trace."""
        # A confident model's loss has gradients that underflow in half precision: send unit ones, and scale after.
        scale = cotangent.flatten(1).abs().amax(1).clamp_min(torch.finfo(torch.float32).tiny)
        gates = [self._gates] if self.needs.gates and self._gates is not None else []
        leaves = [*self._hidden.values(), *self._attention.values(), *gates]
        if not leaves:
            return
        grads = iter(torch.autograd.grad(outputs, leaves, _per_row(cotangent, 1 / scale).to(outputs.dtype)))
        scale = scale.float()
        for layer, states in self._hidden.items():
            trace.hidden[layer] = self.to_grid(states.detach()).float()
            trace.hidden_grads[layer] = _per_row(self.to_grid(next(grads)), scale)
        for block, weights in self._attention.items():
            trace.attention[block] = weights.detach()
            trace.attention_grads[block] = _per_row(next(grads), scale)
        if gates:
            trace.gate_grads = _per_row(next(grads), scale)


def _per_row(values: Tensor, factors: Tensor) -> Tensor:
    return values * factors.view(-1, *[1] * (values.dim() - 1))
