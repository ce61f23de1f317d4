"""The tuned engine: one short post-norm encoder, filled with the checkpoint's weights.

Tokens travel packed, as (tokens, features) with no padding, and are spread on a grid for attention alone.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.activations import ACT2FN

from saliency_ops.engine.base import Engine
from saliency_ops.engine.families import FAMILIES, BlockPaths, first_position
from saliency_ops.engine.layers import Layer, Linear, frozen, frozen_stack, fused_attention
from saliency_ops.engine.trace import Tape
from saliency_ops.engine.variants import Grid, Variant
from saliency_ops.problems.base import Problem


class _Packing:
    """Moves a batch's visible tokens between the packed form and the grid."""

    def __init__(self, visible: Tensor) -> None:
        self._shape = visible.shape
        self._cells = visible.flatten().nonzero()[:, 0]
        self._is_full = len(self._cells) == visible.numel()
        self.key_mask = None if self._is_full else visible[:, None, None, :]

    def pack(self, grid: Tensor) -> Tensor:
        cells = grid.flatten(0, 1)
        return cells if self._is_full else cells.index_select(0, self._cells)

    def spread(self, packed: Tensor) -> Tensor:
        if not self._is_full:
            packed = packed.new_zeros(self._shape.numel(), packed.shape[1]).index_copy_(0, self._cells, packed)
        return packed.view(*self._shape, -1)


class _Block:
    def __init__(self, number: int, source: Any, paths: BlockPaths, engine: "TunedEngine") -> None:
        part = source.get_submodule
        linear = partial(Linear.of, device=engine.device, dtype=engine.dtype)
        self.number = number
        self.head_count = engine.head_count
        self.activation = engine.activation
        self.qkv = linear(part(paths.query), part(paths.key), part(paths.value))
        self.attention_out = linear(part(paths.attention_out))
        self.attention_norm: Layer = frozen(part(paths.attention_norm), engine.device, engine.dtype)
        self.expand = linear(part(paths.expand))
        self.contract = linear(part(paths.contract))
        self.mlp_norm: Layer = frozen(part(paths.mlp_norm), engine.device, engine.dtype)

    def __call__(self, states: Tensor, packing: _Packing, tape: Tape) -> Tensor:
        qkv = packing.spread(self.qkv(states)).unflatten(-1, (3, self.head_count, -1))
        query, key, value = (each.transpose(1, 2) for each in qkv.unbind(2))  # (batch, heads, columns, width)
        if tape.wants_map(self.number):
            mixed = self._map(query * query.shape[-1] ** -0.5 @ key.mT, packing, tape) @ value
        else:
            mixed = fused_attention(query, key, value, packing.key_mask, None)
        return self._finish(states, packing.pack(mixed.transpose(1, 2).flatten(2)))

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
        return self._finish(first, (torch.einsum("bhf,hwf->bhw", blend, weights[2]) + biases[2]).flatten(1))

    def _map(self, scores: Tensor, packing: _Packing, tape: Tape) -> Tensor:
        if packing.key_mask is not None:
            scores = scores.masked_fill(~packing.key_mask, -torch.inf)
        return tape.attention(self.number, scores).to(scores.dtype)

    def _finish(self, states: Tensor, mixed: Tensor) -> Tensor:
        states = self.attention_norm(self.attention_out(mixed).add_(states))
        return self.mlp_norm(self.contract(self.activation(self.expand(states))).add_(states))


class TunedEngine(Engine):
    """Serves sequence classifiers of the families in `FAMILIES`."""

    name = "tuned"

    def __init__(self, module: Any, problem: Problem[Any], device: torch.device, dtype: torch.dtype) -> None:
        config, family = module.config, FAMILIES[module.config.model_type]
        super().__init__(problem, config.num_hidden_layers, device, dtype)
        self.head_count: int = config.num_attention_heads
        self.activation: Layer = ACT2FN[getattr(config, family.activation)]
        # The embeddings and the head cost next to nothing, so they keep float32's accuracy.
        embeddings = module.base_model.embeddings
        segments = getattr(embeddings, "token_type_embeddings", None)
        self._words = embeddings.word_embeddings.weight.detach().to(device)
        self._positions = embeddings.position_embeddings.weight.detach()[first_position(module) :].to(device)
        self._segments = None if segments is None else segments.weight.detach().to(device)
        self._embedding_norm: Layer = frozen(embeddings.LayerNorm, device, torch.float32)
        sources = module.base_model.get_submodule(family.blocks)
        self._blocks = [_Block(index + 1, source, family.block, self) for index, source in enumerate(sources)]
        self._head: Layer = frozen_stack(module, family.head, device)

    def _can_drop_hidden(self, variants: Sequence[Variant]) -> bool:
        # Positions are absolute, so a hidden token matters only if the head may read it.
        return all(variant.example.readout is not None for variant in variants)

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        packing = _Packing(grid.visible)
        tape.to_grid = packing.spread
        states = tape.hidden(0, self._embed(grid, packing).to(self.dtype))
        *inner, last = self._blocks
        for block in inner:
            states = tape.hidden(block.number, block(states, packing, tape))
        if last.number in tape.needs.hidden | tape.needs.attention:
            first = packing.spread(tape.hidden(last.number, last(states, packing, tape)))[:, 0]
        else:
            first = last.first_row(states, packing, tape)
        return self._head(first.float())

    def _embed(self, grid: Grid, packing: _Packing) -> Tensor:
        summed = functional.embedding(packing.pack(grid.inputs["input_ids"]), self._words)
        if self._segments is not None:
            segments = grid.inputs.get("token_type_ids")
            summed += self._segments[0 if segments is None else packing.pack(segments)]
        states = self._embedding_norm(summed + functional.embedding(packing.pack(grid.positions), self._positions))
        if grid.embeddings:
            cells = packing.spread(states)
            for row, embeddings in grid.embeddings.items():
                cells[row, : len(embeddings)] = embeddings
            states = packing.pack(cells)
        return states
