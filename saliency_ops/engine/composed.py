"""The engine for inputs of several readings: it runs each on another engine, and joins what they show.

In a trace, the readings' features lie side by side, and so do their heads. So gradient × activation, summed over
features, is the sum over the readings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Floats, Ints
from saliency_ops.basics.errors import InputError
from saliency_ops.engine.base import Engine
from saliency_ops.engine.trace import Needs, Rewind, Tape, Trace
from saliency_ops.engine.variants import Grid, Variant
from saliency_ops.problems.composed import Composed, Reading


@dataclass(frozen=True)
class _Part:
    """One reading of one variant."""

    variant: Variant
    row: int
    slot: int  # which of the readings it is
    own: Ints  # those of its columns that the whole has too
    placed: Ints  # and the whole's columns for them


def with_readings(core: Engine) -> Engine:
    return ComposedEngine(core) if isinstance(core.problem.inputs, Composed) else core


class ComposedEngine(Engine):
    def __init__(self, core: Engine) -> None:
        super().__init__(core._config, core.problem, core.device, core.dtype)
        assert isinstance(core.problem.inputs, Composed)
        self._core, self._inputs = core, core.problem.inputs
        self.name, self.has_rules, self.in_tf32, self.in_int8 = core.name, core.has_rules, core.in_tf32, core.in_int8

    @property
    def core(self) -> Engine:
        return self._core

    def outputs(self, variants: Sequence[Variant]) -> list[Floats]:
        if not variants:
            return []
        parts = [part for variant in variants for part in self._split(variant)]
        by_part = torch.from_numpy(np.stack(self._core.outputs(parts)))
        return list(self._combined(by_part, parts, len(variants)).float().numpy())

    def embed(self, variants: Sequence[Variant], layer: int) -> list[Tensor]:
        found = []
        for variant in variants:
            parts = self._parts([variant])
            by_part = self._core.embed([part.variant for part in parts], layer)
            whole = by_part[0].new_zeros(variant.width(False), len(parts), by_part[0].shape[-1])
            for part, states in zip(parts, by_part, strict=True):
                whole[part.placed, part.slot] = states[part.own]
            found.append(whole.flatten(1))
        return found

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        return self._record(grid, tape.needs)[0]

    def _width(self, variant: Variant, drop_hidden: bool) -> int:
        return sum(len(each.example) for each in self._inputs.readings(variant.example))

    def _record(self, grid: Grid, needs: Needs) -> tuple[Tensor, Rewind]:
        """Readings that do not fit in one batch go forward twice: first for the outputs, then on the way back."""
        if needs.rules.is_relevance or (needs.attention and self._inputs.readout == "last"):
            raise InputError("The prediction rests on several readings, so no one chain of blocks leads to it.")
        core, parts = self._core, self._parts(grid.variants)
        variants = [part.variant for part in parts]

        def record(indices: Sequence[int], needs: Needs = needs) -> tuple[Sequence[int], Grid, Tensor, Rewind]:
            inner = core._grid([variants[index] for index in indices], needs)
            return indices, inner, *core._record(inner, needs)

        fits = len(grid.variants) > 1 or self._width(grid.variants[0], False) <= self.token_budget
        kept = [record(range(len(parts)))] if fits else []
        forward = Needs(backward=False, masks_specials=needs.masks_specials)
        passes = kept or core._batches(variants, False, lambda indices: record(indices, forward))
        rows = {index: row for indices, _, rows, _ in passes for index, row in zip(indices, rows.detach(), strict=True)}
        by_part = torch.stack([rows[index] for index in range(len(parts))]).double().requires_grad_()

        def rewind(outputs: Tensor, cotangent: Tensor, trace: Trace) -> None:
            (cotangents,) = torch.autograd.grad(outputs, by_part, cotangent)
            # Of many labels, each a decision of its own, only the target's reading has any gradient.
            wanted = [i for i in range(len(parts)) if needs.hidden or needs.attention or cotangents[i].any()] or [0]
            again = core._batches(
                [variants[i] for i in wanted], False, lambda some: record([wanted[i] for i in some]), True
            )
            for indices, inner, inner_outputs, back in kept or again:
                back(inner_outputs, cotangents[list(indices)], shown := Trace([], [], [], inner))
                _gather(trace, shown, [parts[index] for index in indices], len(parts) // len(grid.variants))

        return self._combined(by_part, variants, len(grid.variants)), rewind

    def _combined(self, by_part: Tensor, parts: Sequence[Variant], count: int) -> Tensor:
        is_empty = [each.removed is not None and each.removed[each.example.content].all() for each in parts]
        marks = torch.tensor(np.array(is_empty), device=by_part.device).view(count, -1)
        return self._inputs.combine(by_part.double().unflatten(0, (count, -1)), marks)

    def _parts(self, variants: Sequence[Variant]) -> list[_Part]:
        parts = []
        for row, variant in enumerate(variants):
            columns = variant.kept(drop_hidden=False).cumsum() - 1
            both = zip(self._inputs.readings(variant.example), self._split(variant), strict=True)
            for slot, (reading, part) in enumerate(both):
                positions = reading.positions[part.kept(drop_hidden=False)]
                own = np.flatnonzero(positions >= 0)
                parts.append(_Part(part, row, slot, own, columns[positions[own]]))
        return parts

    def _split(self, variant: Variant) -> list[Variant]:
        readings = self._inputs.readings(variant.example)
        return [self._of_reading(variant, reading, slot, len(readings)) for slot, reading in enumerate(readings)]

    def _of_reading(self, variant: Variant, reading: Reading, slot: int, count: int) -> Variant:
        positions, is_shared = reading.positions, reading.positions >= 0
        removed = None if variant.removed is None else variant.removed[positions] & is_shared
        gates = None if variant.gates is None else np.where(is_shared, variant.gates[positions], np.float32(1))
        part = Variant(reading.example, removed, variant.removal, gates, layer=variant.layer)
        if variant.embeddings is None:
            return part
        states = self._core.embed([Variant(reading.example)], variant.layer)[0].clone()
        states[np.flatnonzero(is_shared)] = variant.embeddings.chunk(count, 1)[slot][positions[is_shared]].to(states)
        return replace(part, embeddings=states)


def _gather(whole: Trace, shown: Trace, parts: Sequence[_Part], count: int) -> None:
    """Add what a batch of parts has shown to the trace of the wholes."""
    batch, columns = whole.grid.visible.shape
    sizes, device = [len(part.own) for part in parts], whole.grid.visible.device

    def indexes(values: Sequence[Ints | int]) -> Tensor:
        spread = [np.broadcast_to(each, size) for each, size in zip(values, sizes, strict=True)]
        return torch.from_numpy(np.concatenate(spread)).to(device)

    source = indexes(range(len(parts))), indexes([part.own for part in parts])
    place = indexes([part.row for part in parts]), indexes([part.placed for part in parts])
    slots = indexes([part.slot for part in parts])

    def summed(total: Tensor | None, values: Tensor) -> Tensor:
        return (values.new_zeros(batch, columns) if total is None else total).index_put_(place, values[source], True)

    for block, effects in shown.gate_effects.items():
        whole.gate_effects[block] = summed(whole.gate_effects.get(block), effects)
    if shown.bias_saliency is not None:
        whole.bias_saliency = summed(whole.bias_saliency, shown.bias_saliency)
    for into, layers in (whole.hidden, shown.hidden), (whole.hidden_grads, shown.hidden_grads):
        for layer, states in layers.items():
            if layer not in into:
                into[layer] = states.new_zeros(batch, columns, count * states.shape[-1])
            into[layer].view(batch, columns, count, -1)[*place, slots] = states[source]
    for into, blocks in (whole.attention, shown.attention), (whole.attention_grads, shown.attention_grads):
        for block, maps in blocks.items():
            if block not in into:
                into[block] = maps.new_zeros(batch, count * maps.shape[1], columns, columns)
            for part, own in zip(parts, maps, strict=True):
                heads = into[block][part.row].chunk(count)[part.slot]
                heads[:, part.placed[:, None], part.placed] = own[:, part.own[:, None], part.own]
