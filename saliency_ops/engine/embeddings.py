"""The embedding stage of the families in `FAMILIES`, in its two steps: each position's own vector, and the rest."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from saliency_ops.engine.layers import frozen
from saliency_ops.engine.rules import normalise
from saliency_ops.engine.trace import Rules
from saliency_ops.engine.variants import Grid
from saliency_ops.models.families import FAMILIES, IMAGE_FAMILIES, first_position

Pack = Callable[[Tensor], Tensor]  # from the grid's (batch, columns) to the form in which the engine holds its tokens


class TokenEmbeddings:
    def __init__(self, module: Any, device: torch.device, dtype: torch.dtype) -> None:
        embeddings, family = module.base_model.embeddings, FAMILIES[module.config.model_type]
        positions, segments = (getattr(embeddings, f"{name}_embeddings", None) for name in ("position", "token_type"))
        self._dtype, self._blanks_masked = dtype, family.blanks_masked
        self._words = embeddings.get_submodule(family.word_table).weight.detach().to(device)
        self._positions = None if positions is None else positions.weight.detach()[first_position(module) :].to(device)
        self._segments = None if segments is None else segments.weight.detach().to(device)
        self._norm = frozen(embeddings.get_submodule(family.word_norm), device, dtype)
        # A small ELECTRA's tables are narrower than its blocks.
        self._widen = frozen(getattr(module.base_model, "embeddings_project", nn.Identity()), device, dtype)

    def look_up(self, grid: Grid, pack: Pack) -> Tensor:
        return functional.embedding(pack(grid.inputs["input_ids"]), self._words).to(self._dtype)

    def finish(self, words: Tensor, grid: Grid, pack: Pack, rules: Rules = Rules.GRADIENT) -> Tensor:
        """Hidden state 0."""
        if self._segments is not None:
            segments = grid.inputs.get("token_type_ids")
            words = words + self._segments[0 if segments is None else pack(segments)]
        if self._positions is not None:
            words = words + functional.embedding(pack(grid.positions), self._positions)
        states: Tensor = self._widen(normalise(self._norm, words, rules))
        if self._blanks_masked and grid.attended is not grid.computed:
            return torch.where(pack(grid.attended)[..., None], states, 0)
        return states


class PatchEmbeddings:
    """A patch's own vector is its projection without the bias, so that gradient × vector is gradient × pixels."""

    def __init__(self, module: Any, device: torch.device, dtype: torch.dtype) -> None:
        embeddings = module.base_model.embeddings
        projection = embeddings.patch_embeddings.projection
        specials = [
            getattr(embeddings, name)[0] for name in ("cls_token", "distillation_token") if hasattr(embeddings, name)
        ]
        biases = projection.bias.expand(embeddings.patch_embeddings.num_patches, -1)
        self._special_count, self._patch = len(specials), projection.kernel_size
        self._weight = projection.weight.detach().flatten(1).to(device, dtype)
        self._offsets = torch.cat([*specials, biases]).detach().to(device, dtype)
        self.positions = embeddings.position_embeddings.detach()[0].to(device, dtype)

    def look_up(self, grid: Grid, pack: Pack) -> Tensor:
        (height, width), pixels = self._patch, grid.inputs["pixel_values"]
        patches = pixels.unfold(2, height, height).unfold(3, width, width).permute(0, 2, 3, 1, 4, 5).flatten(3)
        patches = functional.pad(patches.flatten(1, 2), (0, 0, self._special_count, 0))
        rows = torch.arange(len(pixels), device=pixels.device)[:, None].expand_as(grid.positions)
        return functional.linear(patches[pack(rows), pack(grid.positions)].to(self._weight.dtype), self._weight)

    def finish(self, words: Tensor, grid: Grid, pack: Pack, rules: Rules = Rules.GRADIENT) -> Tensor:
        positions = pack(grid.positions)
        states: Tensor = words + self._offsets[positions] + self.positions[positions]
        return states


def embeddings_of(module: Any, device: torch.device, dtype: torch.dtype) -> TokenEmbeddings | PatchEmbeddings:
    kind = PatchEmbeddings if module.config.model_type in IMAGE_FAMILIES else TokenEmbeddings
    return kind(module, device, dtype)
