"""The student: a small network that reads the hidden states of a prediction, and imitates the scores of `gates`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from saliency_ops.basics.arrays import Floats, Ints
from saliency_ops.engine.base import Engine
from saliency_ops.engine.trace import Needs, Trace
from saliency_ops.engine.variants import Variant
from saliency_ops.problems.base import Example, Head, Objective, Target

_DEPTHS = (0, 0.4, 0.6, 0.8, 1)  # of the hidden states that it reads, between the first block's input and the last's
_WIDTH, _HEAD_COUNT, _BLOCK_COUNT = 96, 4, 2
_INPUT_DROPOUT = 0.5  # with a few hundred lessons, it would otherwise learn them by heart
_MOST_REMEMBERED = 10_000  # empty texts


def student_needs(layer_count: int) -> Needs:
    """Not the last block's output, of which a prediction computes only the one position that the head reads."""
    return Needs(hidden=frozenset(round(depth * (layer_count - 1)) for depth in _DEPTHS), backward=False)


def states_of(trace: Trace, layer_count: int) -> Tensor:
    """(batch, columns, features) the hidden states that a student reads, side by side."""
    return torch.cat([trace.hidden[layer] for layer in sorted(student_needs(layer_count).hidden)], -1)


def directions_of(head: Head, outputs: Sequence[Floats], targets: Sequence[Target]) -> Tensor:
    """(batch, outputs) how each output counts in the target's log-odds. This is all that a student knows of a class."""
    with torch.inference_mode(False), torch.enable_grad():
        rows = torch.from_numpy(np.stack(outputs)).requires_grad_()
        (gradient,) = torch.autograd.grad(head.scalars(rows, targets, Objective.ODDS).sum(), rows)
    return gradient


class Network(nn.Module):
    """Gives each token its evidence for each output, and weighs those by the target's direction.

    So what it learns of one class also serves the others: evidence for a class counts against its rivals.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, feature_count: int, output_count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(feature_count))
        self.register_buffer("spread", torch.ones(feature_count))
        self.reader = nn.Linear(feature_count, _WIDTH)
        self.direction = nn.Linear(output_count, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(_WIDTH, _HEAD_COUNT, 2 * _WIDTH, 0, "gelu", batch_first=True, norm_first=True)
            for _ in range(_BLOCK_COUNT)
        )
        self.evidence = nn.Linear(_WIDTH, 1 + output_count)  # the first counts for every target alike
        nn.init.zeros_(self.evidence.weight)

    def forward(self, states: Tensor, visible: Tensor, directions: Tensor) -> Tensor:
        """(batch, columns) marks, which are signed square roots of scores."""
        kept = nn.functional.dropout(torch.ones_like(states[:, :1]), _INPUT_DROPOUT, self.training)
        tokens = self.reader((states - self.mean) * (kept / self.spread)) + self.direction(directions)[:, None]
        for block in self.blocks:
            tokens = block(tokens, src_key_padding_mask=~visible)
        evidence: Tensor = self.evidence(tokens)
        return evidence[..., 0] + (evidence[..., 1:] * directions[:, None]).sum(-1)


@dataclass(eq=False)
class Student:
    network: Network
    usual_size: float  # the median over its lessons of the scores' absolute sum
    target_counts: dict[str, int]  # its lessons, by their target
    token_counts: Ints  # by id, the lessons that held the token
    checksums: Ints  # of its lessons' texts, which no exam may hold
    _empties: dict[object, Floats] = field(default_factory=dict, repr=False)

    @property
    def lesson_count(self) -> int:
        return sum(self.target_counts.values())

    def empty_outputs(self, engine: Engine, examples: Sequence[Example]) -> list[Floats]:
        """The outputs with all the content hidden. Texts of one shape share them, so they seldom cost a pass."""
        if len(self._empties) > _MOST_REMEMBERED:
            self._empties.clear()
        shapes = [
            (engine, *(np.where(example.content, -1, values).tobytes() for values in example.inputs.values()))
            for example in examples
        ]
        new = {shape: each for shape, each in zip(shapes, examples, strict=True) if shape not in self._empties}
        found = engine.outputs([Variant(example, example.content) for example in new.values()])
        self._empties.update(zip(new, found, strict=True))
        return [self._empties[shape] for shape in shapes]
