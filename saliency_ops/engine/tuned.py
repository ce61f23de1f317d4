"""The tuned engine: one short post-norm encoder, filled with the checkpoint's weights.

Tokens travel packed, as (tokens, features) with no padding, and are spread on a grid for attention alone.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.activations import ACT2FN

from saliency_ops.engine.base import Engine
from saliency_ops.engine.embeddings import Embeddings
from saliency_ops.engine.families import FAMILIES, BlockPaths
from saliency_ops.engine.layers import Layer, Linear, frozen, frozen_stack, fused_attention
from saliency_ops.engine.relevance import RelevanceEncoder
from saliency_ops.engine.rules import activate, attention_operands, normalise
from saliency_ops.engine.trace import Needs, Rewind, Rules, Tape
from saliency_ops.engine.variants import WORDS, Grid, Variant
from saliency_ops.problems.base import Problem


class _Packing:
    """Moves a batch's visible tokens between the packed form and the grid."""

    def __init__(self, grid: Grid) -> None:
        visible = grid.visible
        self._shape = visible.shape
        self._cells = visible.flatten().nonzero()[:, 0]
        self._is_full = len(self._cells) == visible.numel()
        self.key_mask = None if self._is_full and grid.attended is visible else grid.attended[:, None, None, :]

    def pack(self, grid: Tensor) -> Tensor:
        cells = grid.flatten(0, 1)
        return cells if self._is_full else cells.index_select(0, self._cells)

    def spread(self, packed: Tensor) -> Tensor:
        if not self._is_full:
            packed = packed.new_zeros(self._shape.numel(), packed.shape[1]).index_copy_(0, self._cells, packed)
        return packed.view(*self._shape, -1)

    def spread_first(self, rows: Tensor) -> Tensor:
        """The grid that holds one row a document, in column 0."""
        return functional.pad(rows[:, None], (0, 0, 0, self._shape[1] - 1))


class _Block:
    def __init__(self, number: int, source: Any, paths: BlockPaths, engine: "TunedEngine") -> None:
        part = source.get_submodule
        linear = partial(Linear.of, device=engine.device, dtype=engine.dtype)
        self.number = number
        self.head_count = engine.head_count
        self.activation = engine.activation
        self.qkv = linear(part(paths.query), part(paths.key), part(paths.value))
        self.attention_out = linear(part(paths.attention_out))
        self.attention_norm: Any = frozen(part(paths.attention_norm), engine.device, engine.dtype)
        self.expand = linear(part(paths.expand))
        self.contract = linear(part(paths.contract))
        self.mlp_norm: Any = frozen(part(paths.mlp_norm), engine.device, engine.dtype)

    def __call__(self, states: Tensor, packing: _Packing, tape: Tape) -> Tensor:
        qkv = packing.spread(tape.biased(self.qkv(states), self.qkv.bias)).unflatten(-1, (3, self.head_count, -1))
        query, key, value = (each.transpose(1, 2) for each in qkv.unbind(2))  # (batch, heads, columns, width)
        query, key, value = attention_operands(query, key, value, tape.needs.rules)
        if tape.wants_map(self.number):
            mixed = self._map(query * query.shape[-1] ** -0.5 @ key.mT, packing, tape) @ value
        else:
            mixed = fused_attention(query, key, value, packing.key_mask, None)
        return self._finish(states, packing.pack(mixed.transpose(1, 2).flatten(2)), tape)

    def first_row(self, states: Tensor, packing: _Packing, tape: Tape) -> Tensor:
        """(batch, features) the block's output at position 0, for about the cost of one token.

        With one query, no token's key or value need be formed: the query goes back through the key weights, and the
        states are mixed before the value weights. The key bias shifts all scores alike, so it drops out.
        """
        grid = packing.spread(states)
        weights = self.qkv.weight.unflatten(0, (3, self.head_count, -1))  # (3, heads, width, features)
        biases = self.qkv.bias.view(3, self.head_count, -1)
        first = grid[:, 0]
        query = (torch.einsum("bf,hwf->bhw", first, weights[0]) + biases[0]) * weights.shape[2] ** -0.5
        scores = torch.einsum("bhw,hwf->bhf", query, weights[1]) @ grid.mT
        blend = self._map(scores[:, :, None], packing, tape)[:, :, 0] @ grid
        return self._finish(first, (torch.einsum("bhf,hwf->bhw", blend, weights[2]) + biases[2]).flatten(1), tape)

    def _map(self, scores: Tensor, packing: _Packing, tape: Tape) -> Tensor:
        if packing.key_mask is not None:
            scores = scores.masked_fill(~packing.key_mask, -torch.inf)
        return tape.attention(self.number, scores).to(scores.dtype)

    def _finish(self, states: Tensor, mixed: Tensor, tape: Tape) -> Tensor:
        def linear(layer: Linear, inputs: Tensor) -> Tensor:
            return tape.biased(layer(inputs), layer.bias)

        def norm(layer: Any, inputs: Tensor) -> Tensor:
            return tape.biased(normalise(layer, inputs, tape.needs.rules), layer.bias)

        states = norm(self.attention_norm, linear(self.attention_out, mixed).add_(states))
        expanded = activate(self.activation, linear(self.expand, states), tape.needs.rules)
        return norm(self.mlp_norm, linear(self.contract, expanded).add_(states))


class TunedEngine(Engine):
    """Serves sequence classifiers of the families in `FAMILIES`."""

    name = "tuned"
    has_rules = True

    def __init__(self, module: Any, problem: Problem[Any], device: torch.device, dtype: torch.dtype) -> None:
        config, family = module.config, FAMILIES[module.config.model_type]
        super().__init__(problem, config.num_hidden_layers, device, dtype)
        self.head_count: int = config.num_attention_heads
        self.activation: Layer = ACT2FN[getattr(config, family.activation)]
        # The embeddings and the head cost next to nothing, so they keep float32's accuracy.
        self._embeddings = Embeddings(module, device, torch.float32)
        sources = module.base_model.get_submodule(family.blocks)
        self._blocks = [_Block(index + 1, source, family.block, self) for index, source in enumerate(sources)]
        self._head: Any = frozen_stack(module, family.head, device)
        self._module = module

    @cached_property
    def _relevance(self) -> RelevanceEncoder:
        return RelevanceEncoder(self._module, self.device)

    def _record(self, grid: Grid, needs: Needs) -> tuple[Tensor, Rewind]:
        return self._relevance.record(grid, needs) if needs.rules.is_relevance else super()._record(grid, needs)

    def _can_drop_hidden(self, variants: Sequence[Variant]) -> bool:
        # Positions are absolute, so a hidden token matters only if the head may read it.
        return all(variant.example.readout is not None for variant in variants)

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        packing, needs = _Packing(grid), tape.needs
        tape.to_grid = packing.spread
        states = tape.hidden(0, self._embed(grid, packing, tape).to(self.dtype))
        *inner, last = self._blocks
        for block in inner:
            states = tape.hidden(block.number, block(states, packing, tape))
        if last.number in needs.hidden | needs.attention or needs.rules is not Rules.GRADIENT or needs.biases:
            first = packing.spread(tape.hidden(last.number, last(states, packing, tape)))[:, 0]
        else:
            first = last.first_row(states, packing, tape)
        dense, activation, projection = self._head
        pooled = activate(activation, tape.biased(dense(first.float()), dense.bias, packing.spread_first), needs.rules)
        return tape.biased(projection(pooled), projection.bias, packing.spread_first)

    def _embed(self, grid: Grid, packing: _Packing, tape: Tape) -> Tensor:
        def substituted(layer: int, states: Tensor) -> Tensor:
            return packing.pack(grid.substitute(layer, packing.spread(states))) if layer in grid.embeddings else states

        words = tape.hidden(WORDS, substituted(WORDS, self._embeddings.look_up(grid, packing.pack)))
        return substituted(0, self._embeddings.finish(words, grid, packing.pack, tape.needs.rules))
