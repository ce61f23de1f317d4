"""The interface that both engines share, and the batching behind it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Floats, pad
from saliency_ops.basics.errors import InputError
from saliency_ops.engine.budget import token_budget
from saliency_ops.engine.hardware import avoid_compiling_kernels, chosen_kernels, is_out_of_memory, to_device
from saliency_ops.engine.trace import Needs, Rewind, Rules, Tape, Trace
from saliency_ops.engine.variants import Grid, Variant, lay_out
from saliency_ops.problems.base import ABSENT, Problem, Target

T = TypeVar("T")

_RELEVANCE_CELL = 4  # in float64, and with every activation on record, a cell takes the memory of about this many


class _Reached(Exception):
    """Ends a forward pass early, with the states that were wanted."""


class _Interceptor(Tape):
    def hidden(self, layer: int, states: Tensor) -> Tensor:
        if layer in self.needs.hidden:
            raise _Reached(self.to_grid(states).float())
        return states


class Engine(ABC):
    """Gives predictions (`outputs`), hidden states (`embed`) and gradients (`trace`) for variants of examples."""

    name: str
    has_rules = False  # whether it can go back by other rules than the gradient's
    batch_count: ClassVar[int] = 0  # of all the engines in this process: while it rises, the work is not hung

    def __init__(self, config: Any, problem: Problem, device: torch.device, dtype: torch.dtype) -> None:
        self.problem = problem
        self.layer_count: int = config.num_hidden_layers
        self.device = device
        self.dtype = dtype
        self.in_tf32 = False
        self.in_int8 = False  # for the passes that only go forward, if the engine can
        self._config = config
        if device.type == "cuda":
            avoid_compiling_kernels()

    @property
    def core(self) -> "Engine":
        """The engine that holds the model, which is another if this one joins several readings."""
        return self

    @cached_property
    def token_budget(self) -> int:
        """The most tokens in a batch. It is found at the first batch, when the weights have taken their memory."""
        return token_budget(self._config, self.problem.inputs.max_length, self.device)

    @cached_property
    def forward_budget(self) -> int:
        """The budget of a pass with no gradients. It is larger on a GPU, where memory is what limits a batch."""
        if self.device.type != "cuda":
            return self.token_budget
        return token_budget(self._config, self.problem.inputs.max_length, self.device, keeps_blocks=False)

    @abstractmethod
    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        """(batch, ...) outputs."""

    def _record(self, grid: Grid, needs: Needs) -> tuple[Tensor, Rewind]:
        """The outputs, and a function that runs the backward pass from them."""
        tape = Tape(needs, grid)
        return self._forward(grid, tape), tape.rewind

    def _can_drop_hidden(self) -> bool:
        return False

    def _width(self, variant: Variant, drop_hidden: bool) -> int:
        return variant.width(drop_hidden)

    def _grid(self, variants: Sequence[Variant], needs: Needs) -> Grid:
        grid = lay_out(variants, self.problem, self.device, drop_hidden=False)
        if not needs.masks_specials:
            return grid
        content = pad([variant.example.content[variant.kept(False)] for variant in variants])
        return replace(grid, attended=grid.visible & to_device(content, self.device))

    def outputs(self, variants: Sequence[Variant]) -> list[Floats]:
        """The model's outputs for each variant. Equal variants are scored once."""
        keys = [variant.key() for variant in variants]
        by_key = dict(zip(keys, variants, strict=True))
        distinct = list(by_key.values())
        drop_hidden = self._can_drop_hidden()

        def run(indices: list[int]) -> dict[object, Floats]:
            members = [distinct[index] for index in indices]
            grid = lay_out(members, self.problem, self.device, drop_hidden)
            with torch.no_grad():
                rows = self._rows(self._forward(grid, Tape(Needs(backward=False), grid)), members)
            return {variant.key(): row for variant, row in zip(members, rows, strict=True)}

        scored = {key: row for batch in self._batches(distinct, drop_hidden, run) for key, row in batch.items()}
        return [scored[key] for key in keys]

    def embed(self, variants: Sequence[Variant], layer: int) -> list[Tensor]:
        """Each variant's (positions, features) hidden state, from a pass that goes no further. It is never in int8."""

        def run(indices: list[int]) -> dict[int, Tensor]:
            grid = lay_out([variants[index] for index in indices], self.problem, self.device, drop_hidden=False)
            try:
                with torch.no_grad():
                    self._forward(grid, _Interceptor(Needs(hidden=frozenset({layer})), grid))
            except _Reached as reached:
                return {index: reached.args[0][row, : grid.lengths[row]] for row, index in enumerate(indices)}
            raise InputError("The model does not expose its embeddings.")

        found = {index: states for batch in self._batches(variants, False, run) for index, states in batch.items()}
        return [found[index] for index in range(len(variants))]

    def trace(self, variants: Sequence[Variant], targets: Sequence[Target] | None, needs: Needs) -> Iterator[Trace]:
        """Yield a forward and a backward pass for each batch. The default targets are the variants' own predictions."""
        if (needs.rules is not Rules.GRADIENT or needs.biases) and not self.has_rules:
            raise InputError("Backward rules need the tuned engine, which does not serve this model.")

        def run(indices: list[int]) -> Trace:
            # The caller may have turned gradients off, as code that only runs inference often does.
            with torch.inference_mode(False), torch.enable_grad():
                members, head = [variants[index] for index in indices], self.problem.head
                grid = self._grid(members, needs)
                outputs, rewind = self._record(grid, needs)
                rows = self._rows(outputs, members)
                chosen = [
                    head.default_target(variants[index].example, row) if targets is None else targets[index]
                    for index, row in zip(indices, rows, strict=True)
                ]
                # In float64, or 1 - p rounds to zero for a confident prediction.
                exact = outputs.detach().double().requires_grad_()
                read = exact.masked_fill(~grid.computed[..., None], ABSENT) if head.is_per_position else exact
                (cotangent,) = torch.autograd.grad(head.scalars(read, chosen, needs.objective).sum(), exact)
                trace = Trace(indices, rows, chosen, grid)
                rewind(outputs, cotangent, trace)
                return trace

        return self._batches(
            variants, False, run, needs.keeps_blocks, _RELEVANCE_CELL if needs.rules.is_relevance else 1
        )

    def _rows(self, outputs: Tensor, variants: Sequence[Variant]) -> list[Floats]:
        """Split a batch's outputs by variant. Those with a row per position get ABSENT where a token was deleted."""
        rows = list(outputs.detach().float().cpu().numpy())
        if not self.problem.head.is_per_position:
            return rows
        placed = [np.full((len(variant.example), outputs.shape[-1]), ABSENT, np.float32) for variant in variants]
        for whole, row, variant in zip(placed, rows, variants, strict=True):
            kept = variant.kept(drop_hidden=False)
            whole[kept] = row[: kept.sum()]
        return placed

    def _batches(
        self,
        variants: Sequence[Variant],
        drop_hidden: bool,
        run: Callable[[list[int]], T],
        keeps_blocks: bool = False,
        cell: int = 1,
    ) -> Iterator[T]:
        """Call `run` on batches of the variants' indices, and halve any batch that runs out of memory.

        The longest go first, so that batches hold little padding and memory runs out early if it will.
        """
        widths = [self._width(variant, drop_hidden) for variant in variants]
        order = sorted(range(len(variants)), key=lambda index: -widths[index])
        done = 0
        while done < len(order):
            width = widths[order[done]] * cell
            budget = self.token_budget if keeps_blocks else self.forward_budget
            indices = order[done : done + max(1, budget // width)]
            try:
                with chosen_kernels(self.in_tf32):
                    result = run(indices)
            except RuntimeError as error:
                if len(indices) == 1 or not is_out_of_memory(error):
                    raise
            else:
                done += len(indices)
                Engine.batch_count += 1
                yield result
                continue
            # Only here, past the handler, has the error let go of the failed batch's tensors.
            self._make_room(len(indices) // 2 * width, keeps_blocks)

    def _make_room(self, budget: int, keeps_blocks: bool) -> None:
        torch.cuda.empty_cache()  # cuBLAS and the driver cannot take memory from torch's cache
        self.token_budget = min(self.token_budget, budget)
        if not keeps_blocks:
            self.forward_budget = budget
