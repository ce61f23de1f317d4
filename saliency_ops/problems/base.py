"""The types that let engines, explainers and games serve any kind of input and any kind of head."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from saliency_ops.basics.arrays import Bools, Floats, Ints
from saliency_ops.basics.spans import Entity, spelled
from saliency_ops.problems.words import Word

ABSENT = -1e4  # the logit of a position that the model did not read
# Released tables have no column for a foil, so a stored target ends with it. One such character precedes an entity's
# number. sql/macros/_targeted.sql parts the three.
BEFORE_FOIL = "\x1f\x1f"


@dataclass(frozen=True, eq=False)
class Example:
    """One row as the model sees it: a sequence of positions, which are tokens or patches."""

    inputs: Mapping[str, NDArray[Any]]  # the model's arguments, with no batch axis
    content: Bools  # (positions,) false at special positions, which are never ranked or removed
    readout: int | None  # the one position that the head reads, if it reads only one
    texts: tuple[str, ...] = ()
    segments: Ints | None = None  # (positions,) which of the texts each belongs to
    offsets: Ints | None = None  # (positions, 2) characters of that text
    patch_grid: tuple[int, int] | None = None
    unread_count: int = 0  # the tokens that were cut off
    windows: tuple["TextWindow", ...] = ()  # what the model is given instead, if this is too long for it

    def __len__(self) -> int:
        return len(self.content)

    @property
    def is_truncated(self) -> bool:
        return self.unread_count > 0

    @property
    def has_content(self) -> bool:
        """Whether each of its texts has a token."""
        return self.segments is None or len(np.unique(self.segments[self.content])) == len(self.texts)


@dataclass(frozen=True)
class TextWindow:
    """One of the overlapping parts in which a model reads a text that is too long for it."""

    example: Example
    positions: Ints  # where each of its positions lies in the whole


@dataclass(frozen=True)
class Target:
    """What is explained: a class, an answer, an entity. `Head.scalars` makes it a differentiable number."""

    name: str
    index: tuple[int, ...]
    sign: int = 1  # -1 for the class that a low output stands for
    foil: str | None = None  # the class that it is explained against

    @property
    def key(self) -> str:
        """What the store calls it. No two targets of a document have the same."""
        return self.name if self.foil is None else self.name + BEFORE_FOIL + self.foil


@dataclass(frozen=True)
class Prediction:
    text: str  # the class, the classes joined by commas, the answer, or the entities' places
    classes: list[str]
    probability: float | None
    probabilities: Sequence[float] | None  # like the next, one for each of the head's classes
    class_logits: Sequence[float] | None = None  # None if they are the outputs themselves
    value: float | None = None  # of a regression
    span: tuple[int, int] | None = None  # the answer's characters in the context
    entities: Sequence[Entity] | None = None

    def moved(self, move: Callable[[tuple[int, int]], tuple[int, int]]) -> "Prediction":
        """With its answer or its entities at other characters."""
        if self.entities is None:
            return replace(self, span=self.span and move(self.span))
        entities = [Entity(*move((each.start, each.end)), each.name, each.probability) for each in self.entities]
        return replace(self, text=spelled(entities), entities=entities)


@dataclass(frozen=True)
class Gold:
    """A row's label."""

    names: list[str] = field(default_factory=list)  # its classes, or the answers that count as right
    span: tuple[int, int] | None = None  # the first answer's characters in the context
    value: float | None = None
    entities: Sequence[Entity] | None = None

    def __str__(self) -> str:
        if self.entities is not None:
            return spelled(self.entities)
        return ", ".join(self.names) if self.value is None else str(self.value)


class Objective(Enum):
    """Which number is explained for a target."""

    LOGIT = "logit"
    MARGIN = "margin"  # the logit less the mean of those that it competes with
    ODDS = "odds"  # the log-odds, or a regression's value
    LOSS = "loss"  # minus the log-probability


class Removal(Enum):
    """How a token is taken out. Only deletion moves the other tokens' positions."""

    HIDE = "hide"  # nothing attends to it
    DELETE = "delete"  # the sequence gets shorter
    PAD = "pad"  # it becomes the pad token, or a black patch, which is attended to
    MASK = "mask"  # the same with the mask token


class Inputs(ABC):
    """How rows become examples. Nothing else knows about tokenizers or pixels."""

    pad_id = 0
    max_length: int

    @abstractmethod
    def encode(self, rows: Sequence[Any]) -> list[Example]: ...

    @abstractmethod
    def probes(self) -> list[Any]:
        """A few small rows to try a model on."""

    @abstractmethod
    def overwritten(self, example: Example, removed: Bools, removal: Removal) -> Mapping[str, NDArray[Any]]:
        """The model's arguments, with a filler at the removed positions."""

    @abstractmethod
    def tokens(self, example: Example) -> list[str]:
        """A name for each position."""

    def words(self, example: Example) -> list[Word]:
        return []


class Head(ABC):
    """What the outputs mean. Nothing else knows about their shape, or about softmax."""

    kind: ClassVar[str]
    is_per_position: ClassVar[bool] = False  # whether the outputs have a row for each position
    always_predicts: ClassVar[bool] = True  # whether the likeliest target is always among the predicted ones
    has_probabilities: ClassVar[bool] = True
    classes: tuple[str, ...]
    tags: tuple[str, ...] = ()  # the names of a token classifier's outputs, such as B-PER
    foil: str | None = None  # RUNNER_UP or a class, if the targets are explained against one

    @property
    def target_names(self) -> tuple[str, ...]:
        return self.classes

    def read(self, model_output: Any) -> Tensor:
        """The (batch, ...) outputs in what the checkpoint's own forward pass returns."""
        logits: Tensor = model_output.logits
        return logits

    def unflatten(self, logits: Sequence[float]) -> Floats:
        """Outputs from their stored form, which is `outputs.T.ravel()`."""
        return np.array(logits, np.float32)

    @abstractmethod
    def predict(self, example: Example, outputs: Floats) -> Target:
        """The likeliest target."""

    def predictions(self, example: Example, outputs: Floats) -> list[Target]:
        return [self.predict(example, outputs)]

    def holds(self, example: Example, outputs: Floats, target: Target) -> bool:
        """Whether the target is still predicted."""
        return any(
            (each.index, each.sign) == (target.index, target.sign) for each in self.predictions(example, outputs)
        )

    @abstractmethod
    def describe(self, example: Example, outputs: Floats) -> Prediction: ...

    @abstractmethod
    def target(self, name: str, example: Example, outputs: Floats) -> Target: ...

    def targets_of(self, name: str, example: Example, outputs: Floats) -> list[Target]:
        """All that there is to explain of a class."""
        return [self.target(name, example, outputs)]

    def contrasted(self, target: Target, outputs: Floats) -> Target:
        """The target as it is explained: against a foil, if the head has one. `outputs` are the whole input's."""
        return target

    def default_target(self, example: Example, outputs: Floats) -> Target:
        """What is explained unless another target is asked for."""
        return self.contrasted(self.predict(example, outputs), outputs)

    @abstractmethod
    def strength(self, outputs: Floats, target: Target) -> float:
        """The target's probability. In a regression, the value, negated for the low side."""

    @abstractmethod
    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        """(batch,) each target's value, differentiable in the (batch, ...) outputs."""

    def verdict(self, example: Example, outputs: Floats, target: Target, whole: Floats) -> str:
        """What a variant's outputs predict, as text. The games compare this with the verdict on the whole input."""
        return self.predict(example, outputs).name

    def truth(self, gold: Gold, target: Target, verdict: str) -> str | None:
        """The verdict that the label calls for, or None if there is none. `verdict` is that of the whole input."""
        return gold.names[0]

    def judge(self, gold: Gold, prediction: Prediction) -> tuple[str, bool | None]:
        """The label as text, and whether the prediction is right."""
        return str(gold), gold.names == prediction.classes

    def gold_targets(self, gold: Gold, example: Example, outputs: Floats) -> list[Target]:
        return [self.target(name, example, outputs) for name in gold.names]

    @abstractmethod
    def merge(self, example: Example, by_window: Sequence[Floats]) -> Floats:
        """A long example's outputs, merged from those of its windows."""

    @abstractmethod
    def shares(self, example: Example, by_window: Sequence[Floats], target: Target) -> list[tuple[float, Target]]:
        """How much each window counts in the merged target, and what the target is in that window."""


@dataclass(frozen=True)
class Problem:
    """What a model does: how it reads a row, and what its outputs mean."""

    inputs: Inputs
    head: Head
    notices: tuple[str, ...] = ()  # of what was assumed

    def encode(self, rows: Sequence[Any]) -> list[Example]:
        return self.inputs.encode(rows)
