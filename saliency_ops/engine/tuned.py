"""The tuned engine: one short encoder, filled with the checkpoint's weights.

Tokens travel packed, as (tokens, features) with no padding, and are spread on a grid for attention alone,
unless a GPU can attend to them as they are.
"""

from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import ACT2FN

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.base import Engine
from saliency_ops.engine.embeddings import embeddings_of
from saliency_ops.engine.layers import Layer, Linear, frozen, frozen_stack, fused_attention
from saliency_ops.engine.pooling import pooled
from saliency_ops.engine.relevance import RelevanceEncoder
from saliency_ops.engine.rules import activate, attention_operands, normalise
from saliency_ops.engine.trace import Needs, Rewind, Rules, Tape
from saliency_ops.engine.unpadded import MOST_TEXTS, Unpadded, can_unpad
from saliency_ops.engine.variants import WORDS, Grid
from saliency_ops.models.families import FAMILIES, BlockPaths, head_steps
from saliency_ops.models.pooling import sentence_head
from saliency_ops.problems.base import Problem


class _Packing:
    """Moves the tokens that are to be computed between the packed form and the grid."""

    def __init__(self, grid: Grid, may_unpad: bool) -> None:
        self._shape, self._cells = grid.computed.shape, grid.cells
        self.key_mask = None if grid.attends_to_all else grid.attended[:, None, None, :]
        is_only_padding = grid.cells is not None and grid.attended is grid.computed  # each token is a key
        is_unpadded = may_unpad and is_only_padding and len(grid.lengths) <= MOST_TEXTS
        self.unpadded = Unpadded.of(grid.computed) if is_unpadded else None

    def pack(self, grid: Tensor) -> Tensor:
        cells = grid.flatten(0, 1)
        return cells if self._cells is None else cells.index_select(0, self._cells)

    def spread(self, packed: Tensor) -> Tensor:
        if self._cells is not None:
            packed = packed.new_zeros(self._shape.numel(), packed.shape[1]).index_copy_(0, self._cells, packed)
        return packed.view(*self._shape, -1)

    def spread_at(self, column: int, rows: Tensor) -> Tensor:
        """The grid that holds one row a document, in this column."""
        return functional.pad(rows[:, None], (0, 0, column, self._shape[1] - 1 - column))


class _Block:
    def __init__(self, number: int, module: Any, paths: BlockPaths, engine: "TunedEngine") -> None:
        part = module.get_submodule
        linear = partial(Linear.of, device=engine.device, dtype=engine.dtype)
        self.number = number
        self.is_pre_norm = paths.is_pre_norm
        self.head_count = engine.head_count
        self.activation = engine.activation
        self.qkv = linear(part(paths.query), part(paths.key), part(paths.value))
        self.attention_out = linear(part(paths.attention_out))
        self.attention_norm: Any = frozen(part(paths.attention_norm), engine.device, engine.dtype)
        self.expand = linear(part(paths.expand))
        self.contract = linear(part(paths.contract))
        self.mlp_norm: Any = frozen(part(paths.mlp_norm), engine.device, engine.dtype)

    def __call__(self, states: Tensor, packing: _Packing, tape: Tape) -> Tensor:
        inputs = _norm(self.attention_norm, states, tape) if self.is_pre_norm else states
        qkv, heads = _linear(self.qkv, inputs, tape), (3, self.head_count, -1)
        if packing.unpadded and not tape.wants_map(self.number):
            query, key, value = qkv.unflatten(-1, heads).unbind(1)  # (tokens, heads, width)
            mixed = packing.unpadded(*attention_operands(query, key, value, tape.needs.rules))
            return self._finish(states, mixed.flatten(1), tape)
        qkv = packing.spread(qkv).unflatten(-1, heads)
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
        residual = packing.spread(states)
        grid = self.attention_norm(residual) if self.is_pre_norm else residual
        weights = self.qkv.weight.unflatten(0, (3, self.head_count, -1))  # (3, heads, width, features)
        biases = self.qkv.bias.view(3, self.head_count, -1)
        first = grid[:, 0]
        query = (torch.einsum("bf,hwf->bhw", first, weights[0]) + biases[0]) * weights.shape[2] ** -0.5
        scores = torch.einsum("bhw,hwf->bhf", query, weights[1]) @ grid.mT
        blend = self._map(scores[:, :, None], packing, tape)[:, :, 0] @ grid
        mixed = torch.einsum("bhf,hwf->bhw", blend, weights[2]) + biases[2]
        return self._finish(residual[:, 0], mixed.flatten(1), tape)

    def _map(self, scores: Tensor, packing: _Packing, tape: Tape) -> Tensor:
        if packing.key_mask is not None:
            scores = scores.masked_fill(~packing.key_mask, -torch.inf)
        return tape.weights(self.number, scores.softmax(-1, dtype=torch.float32)).to(scores.dtype)

    def _finish(self, states: Tensor, mixed: Tensor, tape: Tape) -> Tensor:
        states = _linear(self.attention_out, mixed, tape).add_(states)
        if self.is_pre_norm:
            return self._mlp(_norm(self.mlp_norm, states, tape), tape).add_(states)
        states = _norm(self.attention_norm, states, tape)
        return _norm(self.mlp_norm, self._mlp(states, tape).add_(states), tape)

    def _mlp(self, states: Tensor, tape: Tape) -> Tensor:
        expanded = activate(self.activation, _linear(self.expand, states, tape), tape.needs.rules)
        return _linear(self.contract, expanded, tape)


def _linear(layer: Any, inputs: Tensor, tape: Tape, to_grid: Layer | None = None) -> Tensor:
    product = layer.in_int8 if tape.in_int8 and isinstance(layer, Linear) else layer
    return tape.biased(product(inputs), layer.bias, to_grid)


def _norm(layer: Any, inputs: Tensor, tape: Tape, to_grid: Layer | None = None) -> Tensor:
    return tape.biased(normalise(layer, inputs, tape.needs.rules), layer.bias, to_grid)


def _through_head(steps: nn.Sequential, rows: Tensor, tape: Tape, to_grid: Layer | None = None) -> Tensor:
    rows = rows.float()
    for step in steps:
        if isinstance(step, nn.Linear):
            rows = _linear(step, rows, tape, to_grid)
        elif isinstance(step, nn.LayerNorm):
            rows = _norm(step, rows, tape, to_grid)
        else:
            rows = activate(step, rows, tape.needs.rules)
    return rows


class TunedEngine(Engine):
    """Serves the families in `FAMILIES`."""

    name = "tuned"
    has_rules = True

    def __init__(self, module: Any, problem: Problem, device: torch.device, dtype: torch.dtype) -> None:
        config, family = module.config, FAMILIES[module.config.model_type]
        super().__init__(config, problem, device, dtype)
        self.head_count: int = config.num_attention_heads
        self.activation: Layer = ACT2FN[getattr(config, family.activation)]
        # The embeddings and the head cost next to nothing, so they keep float32's accuracy.
        self._embeddings = embeddings_of(module, device, torch.float32)
        blocks = module.base_model.get_submodule(family.blocks)
        self._blocks = [_Block(number, block, family.block, self) for number, block in enumerate(blocks, 1)]
        self._head = {column: frozen_stack(module, steps, device) for column, steps in head_steps(module).items()}
        self._sentence_head: Any = (own := sentence_head(module)) and frozen(own, device, torch.float32)
        self._module = module

    @cached_property
    def _relevance(self) -> RelevanceEncoder:
        return RelevanceEncoder(self._module, self.device)

    @cached_property
    def _can_unpad(self) -> bool:
        return can_unpad(self.device, self.dtype, self.head_count, self._config.hidden_size // self.head_count)

    def _record(self, grid: Grid, needs: Needs) -> tuple[Tensor, Rewind]:
        if needs.rules.is_relevance and self._sentence_head:
            raise InputError("Relevance propagation has no rule for an embedding model's pooling.")
        return self._relevance.record(grid, needs) if needs.rules.is_relevance else super()._record(grid, needs)

    def _can_drop_hidden(self) -> bool:
        # Positions are absolute, so a hidden token matters only if the head may read it.
        return None not in self._head

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        packing, needs = _Packing(grid, self._can_unpad), tape.needs
        tape.to_grid, tape.in_int8 = packing.spread, self.in_int8 and not needs.backward
        states = tape.hidden(0, self._embed(grid, packing, tape).to(self.dtype))
        *inner, last = self._blocks
        for block in inner:
            states = tape.hidden(block.number, block(states, packing, tape))
        is_watched = last.number in needs.hidden | needs.attention or needs.rules is not Rules.GRADIENT or needs.biases
        if list(self._head) == [0] and not is_watched:
            return _through_head(self._head[0], last.first_row(states, packing, tape), tape)
        states = tape.hidden(last.number, last(states, packing, tape))
        if self._sentence_head:
            rows = pooled(self._sentence_head, packing.spread(states), grid, tape, last.number)
            return _through_head(self._sentence_head.steps, rows, tape, partial(packing.spread_at, 0))
        outputs = [
            packing.spread(_through_head(steps, states, tape))
            if column is None
            else _through_head(steps, packing.spread(states)[:, column], tape, partial(packing.spread_at, column))
            for column, steps in self._head.items()
        ]
        return torch.stack(outputs).mean(0)

    def _embed(self, grid: Grid, packing: _Packing, tape: Tape) -> Tensor:
        def substituted(layer: int, states: Tensor) -> Tensor:
            return packing.pack(grid.substitute(layer, packing.spread(states))) if layer in grid.embeddings else states

        words = tape.hidden(WORDS, substituted(WORDS, self._embeddings.look_up(grid, packing.pack)))
        return substituted(0, self._embeddings.finish(words, grid, packing.pack, tape.needs.rules))
