"""What an embedding model has above its transformer: pooling, and then a few steps to an embedding or to logits."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

# In the order in which sentence-transformers joins them, under the keys of its older files.
MODES = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_TINY = 1e-9


class Normalize(nn.Module):
    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.normalize(rows, dim=-1)


class SentenceHead(nn.Module):
    """It is kept as a child of the transformer, whose own forward pass takes no notice of it."""

    def __init__(self, modes: Sequence[str], steps: Sequence[nn.Module]) -> None:
        super().__init__()
        self.modes, self.steps = tuple(modes), nn.Sequential(*steps)
        self.skips_prompt = False  # whether the prompt's tokens are left out of the pooling
        self.prompts: dict[str, str] = {}
        self.default_prompt = ""
        self.similarity = "cosine"
        self.is_classifier = False  # whether the steps end in logits

    @property
    def mixes_tokens(self) -> bool:
        return not set(self.modes) <= {"cls", "lasttoken"}

    def forward(self, states: Tensor, is_pooled: Tensor) -> Tensor:
        positions = torch.arange(states.shape[1], device=states.device).expand_as(is_pooled)
        outputs: Tensor = self.steps(self.pool(states, is_pooled, is_pooled.float(), positions))
        return outputs

    def pool(self, states: Tensor, is_pooled: Tensor, weights: Tensor, positions: Tensor) -> Tensor:
        """(batch, features) from (batch, columns, features). A column's weight is from 0 to 1, and 1 unless gated."""
        states = torch.where(is_pooled[..., None], states.float(), 0)
        return torch.cat([_pooled(mode, states, is_pooled, weights, positions) for mode in self.modes], -1)


def sentence_head(module: Any) -> SentenceHead | None:
    return getattr(module, "sentence_head", None)


def _pooled(mode: str, states: Tensor, is_pooled: Tensor, weights: Tensor, positions: Tensor) -> Tensor:
    if mode in ("cls", "lasttoken"):
        marks = is_pooled.long() if mode == "cls" else is_pooled.cumsum(1)
        return states[torch.arange(len(states), device=states.device), marks.argmax(1)]
    if mode == "weightedmean":
        weights = weights * (positions + 1)
    total, count = (weights[..., None] * states).sum(1), weights.sum(1, keepdim=True).clamp_min(_TINY)
    if mode == "max":  # a gate draws its token towards the mean, where it is the largest in no feature
        mean = (total / count)[:, None]
        return torch.where(is_pooled[..., None], torch.lerp(mean, states, weights[..., None]), mean).amax(1)
    return total / (count.sqrt() if mode == "mean_sqrt_len_tokens" else count)
