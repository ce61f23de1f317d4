"""What an explainer asks to see of a pass, the tape that records it, and the trace that it gets.

Blocks are numbered 1..L from the input. Hidden state l is the output of block l; hidden state 0 is block 1's input.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum

import torch
from torch import Tensor

from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.gating import GatedMap
from saliency_ops.engine.variants import Grid
from saliency_ops.problems.base import Objective, Target


class Rules(Enum):
    """The rules of a backward pass."""

    GRADIENT = "gradient"
    ATTNLRP = "attnlrp"  # this and LIBRA are gradients through altered layers: see rules.py
    LIBRA = "libra"
    JOINT = "joint"  # this and PLAIN are Chefer's relevance propagation: see relevance.py
    PLAIN = "plain"

    @property
    def is_relevance(self) -> bool:
        return self in (Rules.JOINT, Rules.PLAIN)


@dataclass(frozen=True)
class Needs:
    """The parts of a pass to keep, each with its gradient."""

    hidden: frozenset[int] = frozenset()
    attention: frozenset[int] = frozenset()
    gates: bool = False  # what each does to the target, between shut and open
    objective: Objective = Objective.LOGIT
    rules: Rules = Rules.GRADIENT
    backward: bool = True  # false if the values are enough, with no gradients
    biases: bool = False  # gradient × bias, summed over the blocks and the head
    masks_specials: bool = False  # nothing attends to the special tokens

    @property
    def kind(self) -> object:
        """Needs of the same kind can share one pass."""
        return self.objective, self.rules, self.masks_specials

    @property
    def predicts(self) -> bool:
        """Whether the pass's outputs are the model's ordinary ones, so that they can serve as the prediction."""
        return not (self.masks_specials or self.rules.is_relevance)

    @property
    def keeps_blocks(self) -> bool:
        """Whether the pass holds on to the values of several blocks."""
        return self.backward or self.rules.is_relevance or len(self.hidden) + len(self.attention) > 1

    def __or__(self, other: "Needs") -> "Needs":
        assert self.kind == other.kind, "one pass serves one objective, under one set of rules"
        return replace(
            self,
            hidden=self.hidden | other.hidden,
            attention=self.attention | other.attention,
            gates=self.gates or other.gates,
            backward=self.backward or other.backward,
            biases=self.biases or other.biases,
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
    gate_effects: dict[int, Tensor] = field(default_factory=dict)  # (batch, columns) in each block
    bias_saliency: Tensor | None = None  # (batch, columns)
    hidden_relevance: dict[int, Tensor] = field(default_factory=dict)  # (batch, columns), summed over features
    attention_relevance: dict[int, Tensor] = field(default_factory=dict)
    target_relevance: dict[int, Tensor] = field(default_factory=dict)  # the same, before a foil's is taken from it

    def saliency(self, layer: int) -> Tensor:
        """(batch, columns) gradient × activation of a hidden state, summed over features."""
        products: Tensor = torch.linalg.vecdot(self.hidden[layer], self.hidden_grads[layer])
        return torch.where(self.grid.visible, products, 0)


Rewind = Callable[[Tensor, Tensor, Trace], None]  # fills in a trace, from the outputs and the targets' gradient there


class Tape:
    """An engine shows the tape each hidden state and attention map, and goes on with what the tape hands back.

    The weights are frozen, so the autograd graph starts at the lowest tensor that was asked for.
    """

    def __init__(self, needs: Needs, grid: Grid) -> None:
        self.needs = needs
        self.to_grid: Callable[[Tensor], Tensor] = lambda states: states  # an engine that packs its states undoes it
        self.in_int8 = False  # the engine's choice for this pass
        self._hidden: dict[int, Tensor] = {}
        self._attention: dict[int, Tensor] = {}
        self._bias_terms: list[Tensor] = []
        self._gate_effects: dict[int, Tensor] = {}
        self._gate_leaves: list[Tensor] = []
        self._column_count = grid.visible.shape[1]
        self.gates = grid.gates
        if needs.gates and grid.gates is None:
            self.gates = torch.ones_like(grid.visible, dtype=torch.float32)

    def hidden(self, layer: int, states: Tensor) -> Tensor:
        if layer in self.needs.hidden:
            self._hidden[layer] = states.requires_grad_() if self.needs.backward else states
        return states

    def biased(self, outputs: Tensor, bias: Tensor, to_grid: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        """Record gradient × bias for a layer's (rows, features) outputs, if that was asked for, and hand them back."""
        if self.needs.biases:
            # The hook must not hold the tape, which holds the graph: that cycle would never be collected.
            terms, spread = self._bias_terms, to_grid or self.to_grid
            outputs.register_hook(lambda grad: terms.append(spread(grad.float() @ bias.float()[:, None])[..., 0]))
        return outputs

    def wants_map(self, block: int) -> bool:
        """Whether the block must spell out its attention map, which fused attention never does."""
        return self.gates is not None or block in self.needs.attention

    def gated(self, block: int, softmax: Tensor, first_query: int | None) -> Tensor:
        if self.gates is None:
            return softmax
        gated = GatedMap(softmax, self.gates, first_query)
        return self.behind_gates(block, gated.weights, gated.reader())

    def behind_gates(self, block: int, values: Tensor, read: Callable[[Tensor], Tensor]) -> Tensor:
        """Record the gates' effects, which `read` finds from the gradient at `values`. `read` must hold no graph."""
        if self.needs.gates:
            effects = self._gate_effects
            if not values.requires_grad:
                self._gate_leaves.append(values.requires_grad_())
            values.register_hook(lambda grad: effects.update({block: read(grad) + effects.get(block, 0)}))
        return values

    def weights(self, block: int, weights: Tensor) -> Tensor:
        """The map that multiplies the values, from the (batch, heads, queries, keys) softmax in float32."""
        weights = self.gated(block, weights, first_query=0)
        if block not in self.needs.attention:
            return weights
        shared = weights.shape[-1] - self._column_count  # the keys of a prompt's prefix, which the trace leaves out
        own = weights[..., shared:] if shared else weights
        self._attention[block] = own.requires_grad_() if self.needs.backward else own
        return torch.cat([weights[..., :shared], own], -1) if shared else own

    def rewind(self, outputs: Tensor, cotangent: Tensor, trace: Trace) -> None:
        """Run the backward pass from `cotangent`, the targets' gradient at the outputs, and fill in the trace."""
        trace.hidden = {layer: self.to_grid(states.detach()).float() for layer, states in self._hidden.items()}
        trace.attention = {block: weights.detach() for block, weights in self._attention.items()}
        # A confident model's loss has gradients that underflow in half precision: send unit ones, and scale after.
        scale = cotangent.flatten(1).abs().amax(1).clamp_min(torch.finfo(torch.float32).tiny)
        leaves = [*self._hidden.values(), *self._attention.values(), *self._gate_leaves]
        if not (leaves and self.needs.backward):
            return
        grads = iter(torch.autograd.grad(outputs, leaves, _per_row(cotangent, 1 / scale).to(outputs.dtype)))
        scale = scale.float()
        for layer in self._hidden:
            trace.hidden_grads[layer] = _per_row(self.to_grid(next(grads)), scale)
        for block in self._attention:
            trace.attention_grads[block] = _per_row(next(grads), scale)
        trace.gate_effects = {block: _per_row(effects, scale) for block, effects in self._gate_effects.items()}
        if self._bias_terms:
            trace.bias_saliency = _per_row(torch.stack(self._bias_terms).sum(0), scale)


def _per_row(values: Tensor, factors: Tensor) -> Tensor:
    return values * factors.view(-1, *[1] * (values.dim() - 1))
