"""Engines that only predict: for a model that the others cannot see into, and for a function."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Doubles, Floats
from saliency_ops.basics.errors import InputError
from saliency_ops.engine.base import Engine
from saliency_ops.engine.own import own_forward
from saliency_ops.engine.trace import Needs, Tape, Trace
from saliency_ops.engine.variants import Grid, Variant
from saliency_ops.models.functions import Function, Row
from saliency_ops.problems.base import ABSENT, Head, Problem, Removal, Target
from saliency_ops.problems.classes import SingleLabel
from saliency_ops.problems.plain_words import PlainWords

_BLIND = "We see only this model's predictions, and none of its gradients, hidden states or attention."
_TEXTS_PER_CALL = 64  # a function that pads its texts may run out of memory with many more
_LEAST_PROBABILITY = 1e-12  # so that a probability of 0 has a logit
_SUM_TOLERANCE = 0.02  # probabilities may come rounded, or in half precision


class BlackBox(Engine):
    name = "black-box"

    def embed(self, variants: Sequence[Variant], layer: int) -> list[Tensor]:
        raise InputError(_BLIND)

    def trace(self, variants: Sequence[Variant], targets: Sequence[Target] | None, needs: Needs) -> Iterator[Trace]:
        raise InputError(_BLIND)


class ModuleEngine(BlackBox):
    """The checkpoint's own forward pass, with no padding and no mask. So a hidden token is deleted."""

    def __init__(self, module: Any, problem: Problem, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(module.config, problem, device, dtype)
        self._module = module.eval().requires_grad_(False).to(device)

    def outputs(self, variants: Sequence[Variant]) -> list[Floats]:
        # Where each position has outputs of its own, it must keep its place.
        way = Removal.PAD if self.problem.head.is_per_position else Removal.DELETE
        return super().outputs(
            [replace(each, removal=way) if each.removal is Removal.HIDE else each for each in variants]
        )

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        found: dict[int, Tensor] = {}
        for length in set(grid.lengths):
            rows = [row for row, own in enumerate(grid.lengths) if own == length]
            inputs = {name: values[rows, :length] for name, values in grid.inputs.items()}
            with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
                found.update(zip(rows, own_forward(self._module, self.problem, inputs), strict=True))
        return torch.nn.utils.rnn.pad_sequence([found[row] for row in sorted(found)], True, ABSENT)


class FunctionEngine(BlackBox):
    """A word that is removed in any way is taken out of the text."""

    def __init__(self, function: Function, problem: Problem, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(SimpleNamespace(num_hidden_layers=1), problem, torch.device("cpu"), dtype)
        self._function = function

    def outputs(self, variants: Sequence[Variant]) -> list[Floats]:
        inputs = self.problem.inputs
        assert isinstance(inputs, PlainWords)
        if any(each.removal is Removal.MASK for each in variants):
            raise InputError("A function is given texts, which have no mask token. Use removal=hide.")
        rows = [inputs.written(each.example, each.removed) for each in variants]
        found = {row: self._even_odds for row in rows if _is_empty(row) and self._even_odds is not None}
        distinct = sorted((row for row in dict.fromkeys(rows) if row not in found), key=lambda row: len(str(row)))
        for start in range(0, len(distinct), _TEXTS_PER_CALL):
            some = distinct[start : start + _TEXTS_PER_CALL]
            found.update(zip(some, _logits(self._function, self.problem.head, some).astype(np.float32), strict=True))
            Engine.batch_count += 1
        return [found[row] for row in rows]

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        raise InputError(_BLIND)

    @cached_property
    def _even_odds(self) -> Floats | None:
        """What stands for an empty text, if the function takes none. A deployed one may never have been given any."""
        probe = self.problem.inputs.probes()[0]
        with suppress(InputError):
            if np.isfinite(self._function(["" if isinstance(probe, str) else ("", "")])).all():
                return None
        return np.zeros(self._function([probe]).shape[1], np.float32)


def _is_empty(row: Row) -> bool:
    return not (row if isinstance(row, str) else all(row))


def is_distribution(answers: Doubles) -> bool:
    return answers.shape[1] > 1 and not (np.abs(answers.sum(1) - 1) > _SUM_TOLERANCE).any()


def _logits(function: Function, head: Head, rows: Sequence[Row]) -> Doubles:
    answers = function(rows)
    if not head.has_probabilities:
        return answers
    if ((answers < 0) | (answers > 1 + _SUM_TOLERANCE)).any():
        raise InputError(
            f"{function.name} returns {answers.flat[np.nanargmax(np.abs(answers - 0.5))]:g}, which is no probability."
            " Apply a softmax or a sigmoid to logits, or pass --head regression for other values."
        )
    logs = np.log(np.maximum(answers, _LEAST_PROBABILITY))
    if not isinstance(head, SingleLabel):
        return np.asarray(logs - np.log(np.maximum(1 - answers, _LEAST_PROBABILITY)))
    if not is_distribution(answers):
        raise InputError(
            f"The probabilities from {function.name} do not sum to 1. If each class is a decision of its own, pass"
            " --head multi-label."
        )
    return np.asarray(logs - logs.mean(1, keepdims=True))  # the likeliest class's own logarithm hardly moves
