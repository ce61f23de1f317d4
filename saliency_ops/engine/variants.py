"""Variants of an example, and the padded grid that a batch of them becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from saliency_ops.arrays import Bools, Floats, pad
from saliency_ops.errors import InputError
from saliency_ops.problems.base import Example, Problem

_PER_TOKEN_INPUTS = ("input_ids", "token_type_ids")

WORDS = -1  # as a layer: the word table's vectors, before positions are added and the sum is normalised


class Removal(Enum):
    """How a token is taken out. Only deletion moves the other tokens' positions."""

    HIDE = "hide"  # nothing attends to it
    DELETE = "delete"  # the sequence gets shorter
    PAD = "pad"  # it becomes the pad token, which is attended to
    MASK = "mask"  # it becomes the mask token, which is attended to


@dataclass(frozen=True, eq=False)
class Variant:
    """An example with some tokens removed, gated, or given other embeddings."""

    example: Example
    removed: Bools | None = None  # (positions,)
    removal: Removal = Removal.HIDE
    gates: Floats | None = None  # (positions,) scales the attention that each position receives from the others
    embeddings: Tensor | None = None  # (positions, features) stands in for the hidden state of `layer`
    layer: int = 0  # 0, the first block's input, or WORDS

    def key(self) -> object:
        """Equal for variants that the model cannot tell apart."""
        if self.gates is not None or self.embeddings is not None:
            return self
        if self.removed is None or not self.removed.any():
            return self.example
        return self.example, self.removal, self.removed.tobytes()

    def kept(self, drop_hidden: bool) -> Bools:
        """The positions that take up a column of the grid."""
        is_dropped = self.removal is Removal.DELETE or (drop_hidden and self.removal is Removal.HIDE)
        return ~self.removed if self.removed is not None and is_dropped else np.ones(len(self.example), dtype=bool)


@dataclass(frozen=True)
class Grid:
    """A batch of variants, padded on the right. Tensors are (batch, columns) unless said."""

    inputs: dict[str, Tensor]
    lengths: list[int]
    positions: Tensor  # each column's position number, from 0
    visible: Tensor  # false for padding and hidden tokens
    attended: Tensor  # the columns that serve as keys: the visible ones, unless a pass narrows them
    gates: Tensor | None
    embeddings: dict[int, dict[int, Tensor]]  # layer -> batch row -> (length, features)

    def substitute(self, layer: int, states: Tensor) -> Tensor:
        """Write the variants' own embeddings into a layer's (batch, columns, features) states."""
        for row, embeddings in self.embeddings.get(layer, {}).items():
            states[row, : len(embeddings)] = embeddings
        return states


def lay_out(variants: Sequence[Variant], problem: Problem[Any], device: torch.device, drop_hidden: bool) -> Grid:
    """Pad variants into one batch. With `drop_hidden`, hidden tokens are left out and the rest keep their positions."""

    def tensor(array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(device)

    kept = [variant.kept(drop_hidden) for variant in variants]

    def columns(rows: Sequence[NDArray[Any]], fill: float = 0) -> Tensor:
        return tensor(pad([row[keep] for row, keep in zip(rows, kept, strict=True)], fill))

    inputs = {}
    for name in variants[0].example.inputs:
        if name == "input_ids":
            inputs[name] = columns([_token_ids(variant, problem) for variant in variants], problem.pad_id)
        else:
            values = [variant.example.inputs[name] for variant in variants]
            inputs[name] = columns(values) if name in _PER_TOKEN_INPUTS else tensor(np.stack(values))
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
            given = variant.embeddings.to(device)
            embeddings.setdefault(variant.layer, {})[row] = given if keep.all() else given[tensor(keep)]
    visible = columns([variant.kept(drop_hidden=True) for variant in variants])
    return Grid(
        inputs=inputs,
        lengths=[int(keep.sum()) for keep in kept],
        positions=columns(positions),
        visible=visible,
        attended=visible,
        gates=gates,
        embeddings=embeddings,
    )


def _token_ids(variant: Variant, problem: Problem[Any]) -> NDArray[Any]:
    ids = variant.example.inputs["input_ids"]
    if variant.removed is None or variant.removal is Removal.DELETE:
        return ids
    filler = problem.pad_id if variant.removal is Removal.PAD else problem.mask_id
    if filler is not None:
        return np.where(variant.removed, filler, ids)
    raise InputError("Tokens cannot be hidden or masked: the model's tokenizer has no mask token.")
