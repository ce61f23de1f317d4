"""Variants of an example, and the padded grid that a batch of them becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from saliency_ops.basics.arrays import Bools, Floats, pad
from saliency_ops.engine.hardware import to_device
from saliency_ops.problems.base import Example, Problem, Removal
from saliency_ops.problems.sentences import IS_POOLED

_PER_TOKEN_INPUTS = ("input_ids", "token_type_ids", IS_POOLED)

WORDS = -1  # as a layer: the word table's vectors, before positions are added and the sum is normalised


@dataclass(frozen=True, eq=False)
class Variant:
    """An example with some tokens removed, gated, or given other embeddings."""

    example: Example
    removed: Bools | None = None  # (positions,)
    removal: Removal = Removal.HIDE
    gates: Floats | None = None  # (positions,) scales the attention that each position receives from the others
    embeddings: Tensor | None = None  # (positions, features) stands in for the hidden state of `layer`
    layer: int = 0  # 0, the first block's input, or WORDS

    def __post_init__(self) -> None:
        if self.example.patch_grid and self.removal is Removal.DELETE:  # a patch has its place, whichever others go
            object.__setattr__(self, "removal", Removal.HIDE)

    @property
    def is_whole(self) -> bool:
        """Whether it is the example as it stands."""
        return self.key() is self.example

    def key(self) -> object:
        """A key that is equal for variants that give the model the same input."""
        if self.gates is not None or self.embeddings is not None:
            return self
        if self.removed is None or not self.removed.any():
            return self.example
        return self.example, self.removal, self.removed.tobytes()

    def width(self, drop_hidden: bool) -> int:
        """How many columns of the grid it takes up."""
        return len(self.example) if self.removed is None else int(np.count_nonzero(self.kept(drop_hidden)))

    def kept(self, drop_hidden: bool) -> Bools:
        """The positions that take up a column of the grid."""
        is_dropped = self.removal is Removal.DELETE or (drop_hidden and self.removal is Removal.HIDE)
        if self.removed is None or not is_dropped:
            return np.ones(len(self.example), dtype=bool)
        # With no special tokens nothing might be left. Then the first position stays, with its filler.
        return np.arange(len(self.example)) == 0 if self.removed.all() else ~self.removed


@dataclass(frozen=True)
class Grid:
    """A batch of variants, padded on the right. Tensors are (batch, columns) unless said."""

    variants: Sequence[Variant]
    inputs: dict[str, Tensor]
    lengths: list[int]
    positions: Tensor  # each column's position number, from 0
    visible: Tensor  # false for padding and hidden tokens
    computed: Tensor  # the columns whose states may be read: hidden tokens too, if the head reads every position
    cells: Tensor | None  # the computed ones' places in the flattened grid, or None if that is all of them
    readouts: list[int]  # the column that the head reads: the example's, or if that is gone the last visible before it
    attended: Tensor  # the columns that serve as keys: the visible ones, unless a pass narrows them
    gates: Tensor | None
    embeddings: dict[int, dict[int, Tensor]]  # layer -> batch row -> (length, features)

    @property
    def attends_to_all(self) -> bool:
        """Whether no column is masked. This reads no tensor, so it does not wait for a GPU to finish its queue."""
        return self.cells is None and self.attended is self.computed

    def substitute(self, layer: int, states: Tensor) -> Tensor:
        """Write the variants' own embeddings into a layer's (batch, columns, features) states."""
        for row, embeddings in self.embeddings.get(layer, {}).items():
            states[row, : len(embeddings)] = embeddings
        return states


def lay_out(variants: Sequence[Variant], problem: Problem, device: torch.device, drop_hidden: bool) -> Grid:
    """Pad variants into one batch. With `drop_hidden`, hidden tokens are left out and the rest keep their positions."""

    def tensor(array: NDArray[Any]) -> Tensor:
        return to_device(array, device)

    kept = [variant.kept(drop_hidden) for variant in variants]

    def columns(rows: Sequence[NDArray[Any]], fill: float = 0) -> Tensor:
        return tensor(pad([row[keep] for row, keep in zip(rows, kept, strict=True)], fill))

    given = [
        each.example.inputs
        if each.removed is None
        else problem.inputs.overwritten(each.example, each.removed, each.removal)
        for each in variants
    ]
    inputs = {}
    for name in given[0]:
        values, fill = [each[name] for each in given], problem.inputs.pad_id if name == "input_ids" else 0
        inputs[name] = columns(values, fill) if name in _PER_TOKEN_INPUTS else tensor(np.stack(values))
    positions = [
        keep.cumsum() - 1 if variant.removal is Removal.DELETE else np.arange(len(keep))
        for variant, keep in zip(variants, kept, strict=True)
    ]
    gates = None
    if any(variant.gates is not None for variant in variants):
        gates = columns([np.ones(len(v.example), np.float32) if v.gates is None else v.gates for v in variants], 1)
    embeddings: dict[int, dict[int, Tensor]] = {}
    for row, (variant, keep) in enumerate(zip(variants, kept, strict=True)):
        if variant.embeddings is not None:
            states = variant.embeddings.to(device)
            embeddings.setdefault(variant.layer, {})[row] = (
                states if keep.all() else states[tensor(np.flatnonzero(keep))]
            )
    is_visible = pad([variant.kept(drop_hidden=True)[keep] for variant, keep in zip(variants, kept, strict=True)])
    is_pooled = not problem.head.is_per_position or all(variant.removed is None for variant in variants)
    is_computed = is_visible if is_pooled else pad([np.ones(keep.sum(), bool) for keep in kept])
    visible = tensor(is_visible)
    return Grid(
        variants=variants,
        inputs=inputs,
        lengths=[int(np.count_nonzero(keep)) for keep in kept],
        positions=columns(positions),
        visible=visible,
        computed=visible if is_pooled else tensor(is_computed),
        cells=None if is_computed.all() else tensor(np.flatnonzero(is_computed)),
        readouts=[_readout(variant, keep) for variant, keep in zip(variants, kept, strict=True)],
        attended=visible,
        gates=gates,
        embeddings=embeddings,
    )


def _readout(variant: Variant, kept: Bools) -> int:
    if not (readout := variant.example.readout):
        return 0
    position = np.flatnonzero(variant.kept(drop_hidden=True)[: readout + 1]).max(initial=0)
    return int(kept[:position].sum())
