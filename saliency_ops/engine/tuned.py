"""The tuned engine: one short encoder, filled with the checkpoint's weights."""

from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import ACT2FN

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.base import Engine
from saliency_ops.engine.blocks import Block, linear, norm
from saliency_ops.engine.embeddings import embeddings_of
from saliency_ops.engine.layers import Layer, frozen, frozen_stack
from saliency_ops.engine.packing import Packing
from saliency_ops.engine.pooling import pooled
from saliency_ops.engine.positions import positions_of
from saliency_ops.engine.relevance import RelevanceEncoder
from saliency_ops.engine.rules import activate
from saliency_ops.engine.trace import Needs, Rewind, Rules, Tape
from saliency_ops.engine.unpadded import can_unpad
from saliency_ops.engine.variants import WORDS, Grid
from saliency_ops.models.families import FAMILIES, head_steps, pools_mean
from saliency_ops.models.pooling import sentence_head
from saliency_ops.problems.base import Problem


def _through_head(steps: nn.Sequential, rows: Tensor, tape: Tape, to_grid: Layer | None = None) -> Tensor:
    rows = rows.float()
    for step in steps:
        if isinstance(step, nn.Linear):
            rows = linear(step, rows, tape, to_grid)
        elif isinstance(step, nn.LayerNorm):
            rows = norm(step, rows, tape, to_grid)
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
        base, activation = module.base_model, ACT2FN[getattr(config, family.activation)]
        self._positions = positions_of(module, device, dtype)
        # The embeddings and the head cost next to nothing, so they keep float32's accuracy.
        self._embeddings = embeddings_of(module, device, torch.float32)
        self._blocks = [
            Block(number, block, family.block, self.head_count, activation, device, dtype)
            for number, block in enumerate(base.get_submodule(family.blocks), 1)
        ]
        self._final_norm = frozen_stack(base, [family.final_norm] if family.final_norm else [], device)
        self._pools_mean = pools_mean(module)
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
        # The others keep their positions, so a hidden token matters only if the head may read it.
        return None not in self._head

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        packing, needs = Packing(grid, self._can_unpad), tape.needs
        tape.to_grid, tape.in_int8 = packing.spread, self.in_int8 and not needs.backward
        states = tape.hidden(0, self._embed(grid, packing, tape).to(self.dtype))
        *inner, (last, last_placing) = zip(self._blocks, self._positions.placings(grid, packing.pack), strict=True)
        for block, placing in inner:
            states = tape.hidden(block.number, block(states, packing, placing, tape))
        is_watched = last.number in needs.hidden | needs.attention or needs.rules is not Rules.GRADIENT or needs.biases
        if list(self._head) == [0] and not (self._pools_mean or is_watched):
            rows = last.first_row(states, packing, last_placing, tape)
            return _through_head(self._head[0], _through_head(self._final_norm, rows, tape), tape)
        states = tape.hidden(last.number, last(states, packing, last_placing, tape))
        return self._read(_through_head(self._final_norm, states, tape), grid, packing, tape)

    def _read(self, states: Tensor, grid: Grid, packing: Packing, tape: Tape) -> Tensor:
        if self._sentence_head:
            rows = pooled(self._sentence_head, packing.spread(states), grid, tape, self.layer_count)
            return _through_head(self._sentence_head.steps, rows, tape, partial(packing.spread_at, 0))
        if self._pools_mean:  # gates weight the mean, or a shut token would still reach the head
            even = grid.attended / grid.attended.sum(1, keepdim=True).clamp_min(1)
            shares = tape.gated(self.layer_count, even[:, None, None, :], first_query=None)[:, 0, 0]
            rows = (shares[..., None] * packing.spread(states)).sum(1)
            return _through_head(self._head[0], rows, tape, partial(packing.spread_at, 0))
        outputs = [
            packing.spread(_through_head(steps, states, tape))
            if column is None
            else _through_head(steps, packing.spread(states)[:, column], tape, partial(packing.spread_at, column))
            for column, steps in self._head.items()
        ]
        return torch.stack(outputs).mean(0)

    def _embed(self, grid: Grid, packing: Packing, tape: Tape) -> Tensor:
        def substituted(layer: int, states: Tensor) -> Tensor:
            return packing.pack(grid.substitute(layer, packing.spread(states))) if layer in grid.embeddings else states

        words = tape.hidden(WORDS, substituted(WORDS, self._embeddings.look_up(grid, packing.pack)))
        return substituted(0, self._embeddings.finish(words, grid, packing.pack, tape.needs.rules))
