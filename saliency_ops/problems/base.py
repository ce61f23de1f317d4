"""The vocabulary that lets engines, explainers and games serve any task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray
from torch import Tensor

from saliency_ops.arrays import Bools, Floats, Ints

Row = TypeVar("Row")


@dataclass(frozen=True, eq=False)
class Example:
    """One row as the model sees it: a sequence of positions, which are tokens or patches."""

    inputs: Mapping[str, NDArray[Any]]  # the model's arguments, with no batch axis
    content: Bools  # (positions,) false at special positions, which are never ranked or removed
    readout: int | None  # the one position that the head reads, if it reads only one
    segments: Ints | None = None  # (positions,) which text of the row each belongs to
    offsets: Ints | None = None  # (positions, 2) characters of that text
    patch_grid: tuple[int, int] | None = None
    is_truncated: bool = False

    def __len__(self) -> int:
        return len(self.content)


@dataclass(frozen=True)
class Target:
    """What is explained: a class, an answer span. `Problem.scalars` makes it a differentiable number."""

    name: str
    index: tuple[int, ...]


class Objective(Enum):
    """The form of a target's scalar."""

    LOGIT = "logit"
    MARGIN = "margin"  # the logit less the mean of the logits
    LOSS = "loss"  # minus the log-probability


class Problem(ABC, Generic[Row]):
    """One task. Only a problem knows about tokenizers, the readout position and the shape of the outputs."""

    pad_id = 0
    mask_id: int | None = None

    @abstractmethod
    def encode(self, rows: Sequence[Row]) -> list[Example]: ...

    def read(self, model_output: Any) -> Tensor:
        """The (batch, ...) outputs in what the checkpoint's own forward pass returns."""
        logits: Tensor = model_output.logits
        return logits

    def trim(self, outputs: Floats, length: int) -> Floats:
        """One example's outputs without whatever its batch's padding added to them."""
        return outputs

    @abstractmethod
    def predict(self, example: Example, outputs: Floats) -> Target: ...

    @abstractmethod
    def probability(self, outputs: Floats, target: Target) -> float: ...

    @abstractmethod
    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        """(batch,) each target's value, differentiable in the (batch, ...) outputs."""
