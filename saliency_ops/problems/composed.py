"""Inputs of which the model makes several readings, whose outputs together give one prediction."""

from abc import abstractmethod
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from torch import Tensor

from saliency_ops.basics.arrays import Ints
from saliency_ops.problems.base import Example
from saliency_ops.problems.texts import Texts


@dataclass(frozen=True)
class Reading:
    example: Example
    positions: Ints  # where each of its positions lies in the whole, or -1 for one that is its own


class Composed(Texts):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._readings: WeakKeyDictionary[Example, list[Reading]] = WeakKeyDictionary()

    def readings(self, example: Example) -> list[Reading]:
        """Every example has as many. They are kept, so that an engine can tell which ones two variants share."""
        if example not in self._readings:
            self._readings[example] = self._read(example)
        return self._readings[example]

    @abstractmethod
    def _read(self, example: Example) -> list[Reading]: ...

    @abstractmethod
    def combine(self, outputs: Tensor, is_empty: Tensor) -> Tensor:
        """(batch, ...) outputs from the (batch, readings, ...) ones. `is_empty` marks readings with no text left."""
