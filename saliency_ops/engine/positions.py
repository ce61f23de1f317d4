"""What the tokens' positions do to attention in the tuned engine.

Everything goes by `grid.positions`, and not by column: a token keeps its position when hidden ones are left out.
A model whose long texts would come out wrong is refused here, since the probes that check an engine are short.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from saliency_ops.engine.embeddings import Pack
from saliency_ops.engine.layers import Layer
from saliency_ops.engine.rules import lone_operand
from saliency_ops.engine.trace import Rules
from saliency_ops.engine.variants import Grid
from saliency_ops.models.families import FAMILIES


@dataclass(frozen=True)
class Placing:
    """How one block's attention departs from the plain kind, for one batch."""

    turn: Layer | None = None  # rotates the queries and keys among the packed (tokens, 3, heads, width)
    window: Tensor | None = None  # (batch, 1, queries, keys) the keys that are attended to and near enough
    # (batch, heads, queries, keys) from the queries, which may be only the first, and the keys.
    score: Callable[[Tensor, Tensor, Rules], Tensor] | None = None


PLAIN = Placing()


class Absolute:
    """Positions are added to the embeddings, and attention knows nothing of them."""

    def __init__(self, base: Any, device: torch.device, dtype: torch.dtype) -> None:
        self._block_count: int = base.config.num_hidden_layers

    def placings(self, grid: Grid, pack: Pack) -> list[Placing]:
        return [PLAIN] * self._block_count


class Bucketed:
    """MPNet: each head adds a bias for the distance, the same in every block."""

    def __init__(self, base: Any, device: torch.device, dtype: torch.dtype) -> None:
        encoder, self._block_count = base.encoder, base.config.num_hidden_layers
        self._limit = base.config.max_position_embeddings
        buckets = encoder.relative_position_bucket(-torch.arange(-self._limit, self._limit))  # it counts to the key
        self._biases = encoder.relative_attention_bias.weight.detach()[buckets].T.to(device, dtype)

    def placings(self, grid: Grid, pack: Pack) -> list[Placing]:
        biases = self._biases[:, _distances(grid) + self._limit].transpose(0, 1)

        def score(query: Tensor, key: Tensor, rules: Rules) -> Tensor:
            return dot_scores(query, key, rules).add_(biases[:, :, : query.shape[2]])

        return [Placing(score=score)] * self._block_count


class Disentangled:
    """DeBERTa: a query also scores a key that stands for the distance (c2p), and a key such a query (p2c)."""

    def __init__(self, base: Any, device: torch.device, dtype: torch.dtype) -> None:
        encoder, config = base.encoder, base.config
        if encoder.conv is not None:  # it reads the neighbouring columns, so hidden tokens could not be left out
            raise NotImplementedError("it has a convolution beside its first block")
        if not encoder.relative_attention:
            raise NotImplementedError("its attention has no relative positions")
        with torch.no_grad():
            vectors = encoder.get_rel_embedding()
            self._tables = [_projected(block.attention.self, vectors, device, dtype) for block in encoder.layer]
        # The rows of `vectors` for the distances from -farthest to farthest.
        self._farthest = config.max_position_embeddings - 1
        buckets = encoder.get_rel_pos(torch.empty(1, 1), torch.empty(self._farthest + 1, 1)).flatten()
        rows = (torch.cat([-buckets[1:].flip(0), buckets]) + len(vectors) // 2).clamp(0, len(vectors) - 1)
        self._rows, self._rows_on_device = rows.tolist(), rows.to(device)

    def placings(self, grid: Grid, pack: Pack) -> list[Placing]:
        # A short text needs a few dozen of the 512 rows.
        first, last = (self._rows[self._farthest + sign * _reach(grid)] for sign in (-1, 1))
        rows = (self._rows_on_device[_distances(grid) + self._farthest] - first)[:, None]
        is_blank = None if grid.attended is grid.computed else ~grid.attended[:, None, :, None]
        needed = [{term: table[:, first : last + 1] for term, table in tables.items()} for tables in self._tables]
        return [Placing(score=partial(_disentangled_scores, tables, rows, is_blank)) for tables in needed]


def _projected(attention: Any, vectors: Tensor, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
    """Each term's (heads, rows, width) keys or queries for the distances. No text changes them."""
    prefix = "" if attention.share_att_key else "pos_"
    return {
        term: getattr(attention, prefix + name)(vectors)
        .unflatten(1, (attention.num_attention_heads, -1))
        .transpose(0, 1)
        .contiguous()
        .to(device, dtype)
        for term, name in (("c2p", "key_proj"), ("p2c", "query_proj"))
        if term in attention.pos_att_type
    }


def _disentangled_scores(
    tables: dict[str, Tensor], rows: Tensor, is_blank: Tensor | None, query: Tensor, key: Tensor, rules: Rules
) -> Tensor:
    count, scale = query.shape[2], (query.shape[-1] * (1 + len(tables))) ** -0.5
    query, rows = query * scale, rows[:, :, :count].expand(-1, query.shape[1], -1, -1)
    scores: Tensor = query @ key.mT
    if "c2p" in tables:
        scores += torch.einsum("bhqw,hrw->bhqr", lone_operand(query, rules), tables["c2p"]).gather(3, rows)
    if "p2c" in tables:
        scores += torch.einsum("bhkw,hrw->bhrk", lone_operand(key, rules), tables["p2c"] * scale).gather(2, rows)
    return scores if is_blank is None else scores.masked_fill(is_blank[:, :, :count], 0)


class Rotary:
    """ModernBERT: queries and keys turn with their position. Local blocks have a window, and speeds of their own."""

    def __init__(self, base: Any, device: torch.device, dtype: torch.dtype) -> None:
        if unknown := set(base.rotary_emb.rope_type.values()) - {"default"}:
            raise NotImplementedError(f"its rotary positions are of the type {min(unknown)}")
        self._kinds: list[str] = base.config.layer_types
        self._window: int = base.config.sliding_window
        # (3, 1, 2, width / 2) radians a position. A head's two halves turn into each other, and values stand still.
        signs = torch.tensor([1.0, 1.0, 0.0])[:, None, None, None] * torch.tensor([[-1.0], [1.0]])
        self._speeds = {kind: (signs * getattr(base.rotary_emb, f"{kind}_inv_freq")).to(device) for kind in self._kinds}

    def placings(self, grid: Grid, pack: Pack) -> list[Placing]:
        positions, by_kind = pack(grid.positions).view(-1, 1, 1, 1, 1), {}
        for kind, speeds in self._speeds.items():
            angles, window = positions * speeds, None
            if kind == "sliding_attention" and _reach(grid) > self._window:
                window = ((_distances(grid).abs() <= self._window) & grid.attended[:, None])[:, None]
            by_kind[kind] = Placing(partial(_turned, angles.cos(), angles.sin()), window)
        return [by_kind[kind] for kind in self._kinds]


def _turned(cosines: Tensor, sines: Tensor, qkv: Tensor) -> Tensor:
    halves: Tensor = qkv.unflatten(-1, (2, -1))
    return (halves * cosines).addcmul_(halves.flip(-2), sines).flatten(-2).to(qkv.dtype)


def dot_scores(query: Tensor, key: Tensor, rules: Rules) -> Tensor:
    scores: Tensor = query * query.shape[-1] ** -0.5 @ key.mT
    return scores


def _distances(grid: Grid) -> Tensor:
    """(batch, queries, keys) the query's position less the key's."""
    return grid.positions[:, :, None] - grid.positions[:, None]


def _reach(grid: Grid) -> int:
    """No distance is greater. This reads no tensor, so it does not wait for a GPU."""
    return max(variant.width(drop_hidden=False) for variant in grid.variants) - 1


Positions = Absolute | Bucketed | Disentangled | Rotary
_KINDS: dict[str, type[Positions]] = {
    "absolute": Absolute,
    "bucketed": Bucketed,
    "disentangled": Disentangled,
    "rotary": Rotary,
}


def positions_of(module: Any, device: torch.device, dtype: torch.dtype) -> Positions:
    return _KINDS[FAMILIES[module.config.model_type].positions](module.base_model, device, dtype)
