"""The embedding stage of the families in `FAMILIES`, in its two steps."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from saliency_ops.engine.families import first_position
from saliency_ops.engine.layers import frozen
from saliency_ops.engine.rules import normalise
from saliency_ops.engine.trace import Rules
from saliency_ops.engine.variants import Grid

Pack = Callable[[Tensor], Tensor]  # from the grid's (batch, columns) to the form in which the engine holds its tokens


class Embeddings:
    def __init__(self, module: Any, device: torch.device, dtype: torch.dtype) -> None:
        source = module.base_model.embeddings
        segments = getattr(source, "token_type_embeddings", None)
        self._dtype = dtype
        self._words = source.word_embeddings.weight.detach().to(device)
        self._positions = source.position_embeddings.weight.detach()[first_position(module) :].to(device)
        self._segments = None if segments is None else segments.weight.detach().to(device)
        self._norm = frozen(source.LayerNorm, device, dtype)

    def look_up(self, grid: Grid, pack: Pack) -> Tensor:
        return functional.embedding(pack(grid.inputs["input_ids"]), self._words).to(self._dtype)

    def finish(self, words: Tensor, grid: Grid, pack: Pack, rules: Rules = Rules.GRADIENT) -> Tensor:
        """Hidden state 0."""
        if self._segments is not None:
            segments = grid.inputs.get("token_type_ids")
            words = words + self._segments[0 if segments is None else pack(segments)]
        return normalise(self._norm, words + functional.embedding(pack(grid.positions), self._positions), rules)
