"""One block of the tuned engine, for every family."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from saliency_ops.engine.layers import Layer, Linear, frozen, fused_attention
from saliency_ops.engine.mapless import gated_without_map
from saliency_ops.engine.packing import Packing
from saliency_ops.engine.positions import PLAIN, Placing, dot_scores
from saliency_ops.engine.rules import activate, attention_operands, multiply, normalise
from saliency_ops.engine.trace import Tape
from saliency_ops.models.families import BlockPaths

_LONGEST_MAP = 512  # columns. Gates on a longer text go without a map, which would take most of the memory


class Block:
    def __init__(
        self,
        number: int,
        module: Any,
        paths: BlockPaths,
        head_count: int,
        activation: Layer,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        part = module.get_submodule
        product = partial(Linear.of, device=device, dtype=dtype, has_outliers=paths.has_outliers)
        self.number, self.head_count, self.activation = number, head_count, activation
        self.is_pre_norm, self.is_gated = paths.is_pre_norm, paths.is_gated
        self.qkv = product(*map(part, paths.projections))
        self.attention_out = product(part(paths.attention_out))
        self.attention_norm = frozen(part(paths.attention_norm), device, dtype)
        self.expand = product(part(paths.expand))
        self.contract = product(part(paths.contract))
        self.mlp_norm = frozen(part(paths.mlp_norm), device, dtype)

    def __call__(self, states: Tensor, packing: Packing, placing: Placing, tape: Tape) -> Tensor:
        qkv, rules = self._project(states, placing, tape), tape.needs.rules
        needs_map = tape.wants_map(self.number) or placing.score is not None
        if packing.unpadded and placing.window is None and not needs_map:
            query, key, value = qkv.unbind(1)
            mixed = packing.unpadded(*attention_operands(query, key, value, rules))
            return self._finish(states, mixed.flatten(1), tape)
        query, key, value = attention_operands(*packing.by_head(qkv), rules)
        if not needs_map:
            mixed = fused_attention(query, key, value, packing.allowed(placing), None)
        elif placing.score or self.number in tape.needs.attention or key.shape[2] <= _LONGEST_MAP:
            mixed = self._map((placing.score or dot_scores)(query, key, rules), packing, placing, tape) @ value
        else:
            mixed = gated_without_map(self.number, query, key, value, packing, placing, tape)
        return self._finish(states, packing.pack(mixed.transpose(1, 2).flatten(2)), tape)

    def first_row(self, states: Tensor, packing: Packing, placing: Placing, tape: Tape) -> Tensor:
        """(batch, features) the block's output at position 0, under the gradient's rules."""
        residual = packing.spread(states)
        if placing is PLAIN:
            mixed = self._first_without_keys(residual, packing, tape)
        else:
            query, key, value = packing.by_head(self._project(states, placing, tape))
            scores = (placing.score or dot_scores)(query[:, :, :1], key, tape.needs.rules)
            mixed = self._map(scores, packing, placing, tape) @ value
        return self._finish(residual[:, 0], mixed.flatten(1), tape)

    def _first_without_keys(self, residual: Tensor, packing: Packing, tape: Tape) -> Tensor:
        """The first query's mixture, for about the cost of one token.

        With one query, no token's key or value need be formed: the query goes back through the key weights, and the
        states are mixed before the value weights. The key bias shifts all scores alike, so it drops out.
        """
        grid = self.attention_norm(residual) if self.is_pre_norm else residual
        weights = self.qkv.weight.unflatten(0, (3, self.head_count, -1))  # (3, heads, width, features)
        biases = self.qkv.bias.view(3, self.head_count, -1)
        query = (torch.einsum("bf,hwf->bhw", grid[:, 0], weights[0]) + biases[0]) * weights.shape[2] ** -0.5
        scores = torch.einsum("bhw,hwf->bhf", query, weights[1]) @ grid.mT
        blend = self._map(scores[:, :, None], packing, PLAIN, tape)[:, :, 0] @ grid
        return torch.einsum("bhf,hwf->bhw", blend, weights[2]) + biases[2]

    def _project(self, states: Tensor, placing: Placing, tape: Tape) -> Tensor:
        """(tokens, 3, heads, width) the queries, keys and values."""
        inputs = norm(self.attention_norm, states, tape) if self.is_pre_norm else states
        qkv = linear(self.qkv, inputs, tape).unflatten(-1, (3, self.head_count, -1))
        return placing.turn(qkv) if placing.turn else qkv

    def _map(self, scores: Tensor, packing: Packing, placing: Placing, tape: Tape) -> Tensor:
        if (allowed := packing.allowed(placing)) is not None:
            is_masked = ~allowed[:, :, : scores.shape[2]]
            scores = scores.masked_fill(is_masked, -torch.inf)
        weights = scores.softmax(-1, dtype=torch.float32)
        if placing.window is not None:  # a query with no key in its window attends to nothing
            weights = weights.masked_fill(is_masked, 0)
        return tape.weights(self.number, weights).to(scores.dtype)

    def _finish(self, states: Tensor, mixed: Tensor, tape: Tape) -> Tensor:
        states = linear(self.attention_out, mixed, tape).add_(states)
        if self.is_pre_norm:
            return self._mlp(norm(self.mlp_norm, states, tape), tape).add_(states)
        states = norm(self.attention_norm, states, tape)
        return norm(self.mlp_norm, self._mlp(states, tape).add_(states), tape)

    def _mlp(self, states: Tensor, tape: Tape) -> Tensor:
        expanded, rules = linear(self.expand, states, tape), tape.needs.rules
        if not self.is_gated:
            return linear(self.contract, activate(self.activation, expanded, rules), tape)
        gates, values = expanded.chunk(2, -1)
        return linear(self.contract, multiply(activate(self.activation, gates, rules), values, rules), tape)


def linear(layer: Any, inputs: Tensor, tape: Tape, to_grid: Layer | None = None) -> Tensor:
    product = layer.in_int8 if tape.in_int8 and isinstance(layer, Linear) else layer
    return _biased(product(inputs), layer.bias, tape, to_grid)


def norm(layer: Any, inputs: Tensor, tape: Tape, to_grid: Layer | None = None) -> Tensor:
    if isinstance(layer, nn.Identity):  # ModernBERT's first block has none before its attention
        return inputs
    return _biased(normalise(layer, inputs, tape.needs.rules), layer.bias, tape, to_grid)


def _biased(outputs: Tensor, bias: Tensor | None, tape: Tape, to_grid: Layer | None) -> Tensor:
    return outputs if bias is None else tape.biased(outputs, bias, to_grid)
