"""Tokens travel packed, as (tokens, features) with no padding, and are spread on a grid for attention alone."""

from torch import Tensor
from torch.nn import functional

from saliency_ops.engine.positions import Placing
from saliency_ops.engine.unpadded import MOST_TEXTS, Unpadded
from saliency_ops.engine.variants import Grid


class Packing:
    """Moves the tokens that are to be computed between the packed form and the grid."""

    def __init__(self, grid: Grid, may_unpad: bool) -> None:
        self.grid, self._shape, self._cells = grid, grid.computed.shape, grid.cells
        self.masks: dict[int, tuple[Tensor, Tensor | None]] = {}  # other forms of them, by id, which the blocks share
        self._key_mask = None if grid.attends_to_all else grid.attended[:, None, None, :]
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

    def by_head(self, qkv: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(batch, heads, columns, width) queries, keys and values, from the packed (tokens, 3, heads, width)."""
        query, key, value = self.spread(qkv.flatten(1)).unflatten(-1, qkv.shape[1:]).unbind(2)
        return query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2)

    def spread_at(self, column: int, rows: Tensor) -> Tensor:
        """The grid that holds one row a document, in this column."""
        return functional.pad(rows[:, None], (0, 0, column, self._shape[1] - 1 - column))

    def allowed(self, placing: Placing) -> Tensor | None:
        """(batch, 1, queries or 1, keys) the keys that a block attends to, or None for all."""
        return self._key_mask if placing.window is None else placing.window
