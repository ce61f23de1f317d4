"""Relevance propagation as in Chefer, Gur and Wolf (2021): a float64 forward pass, and a walk back over its record.

The rules divide by sums that nearly cancel. In float32 the scores would move with the batch, by as much as their size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import ACT2FN

from saliency_ops.basics.errors import InputError
from saliency_ops.engine.embeddings import PatchEmbeddings, embeddings_of
from saliency_ops.engine.layers import Layer, frozen, frozen_stack
from saliency_ops.engine.trace import Needs, Rewind, Rules, Trace
from saliency_ops.engine.variants import Grid
from saliency_ops.models.families import FAMILIES, BlockPaths, head_steps
from saliency_ops.problems.contrasts import contrasts_among

_STABILISER = 1e-9  # added to every divisor, as in the authors' code


def _divide(numerator: Tensor, denominator: Tensor) -> Tensor:
    shifted = denominator + _STABILISER
    return (numerator / shifted.masked_fill(shifted == 0, _STABILISER)).masked_fill(denominator == 0, 0)


def _through_linear(layer: Any, inputs: Tensor, relevance: Tensor, rules: Rules) -> Tensor:
    """Share each output's relevance among the inputs that raise it.

    The joint rule shares it once. The plain rule gives all of it to the positive inputs, and again to the negative.
    """
    above, below = inputs.clamp_min(0), inputs.clamp_max(0)
    weight: Tensor = layer.weight
    positive, negative = weight.clamp_min(0), weight.clamp_max(0)
    from_above, from_below = above @ positive.T, below @ negative.T
    if rules is Rules.JOINT:
        from_above = from_below = from_above + from_below
    return above * (_divide(relevance, from_above) @ positive) + below * (_divide(relevance, from_below) @ negative)


def _through_sum(left: Tensor, right: Tensor, relevance: Tensor, rules: Rules) -> tuple[Tensor, Tensor]:
    """Share a sum's relevance in proportion to its terms. The joint rule then makes both totals positive."""
    ratio = _divide(relevance, left + right)
    left, right = left * ratio, right * ratio
    if rules is Rules.PLAIN:
        return left, right
    whole, of_left, of_right = (each.sum((1, 2), keepdim=True) for each in (relevance, left, right))
    size = of_left.abs() + of_right.abs()
    return (
        left * _divide(_divide(of_left.abs(), size) * whole, of_left),
        right * _divide(_divide(of_right.abs(), size) * whole, of_right),
    )


def _through_product(left: Tensor, right: Tensor, relevance: Tensor) -> tuple[Tensor, Tensor]:
    """Either factor accounts for the whole product, so each gets half."""
    ratio = _divide(relevance, left @ right) / 2
    return left * (ratio @ right.mT), right * (left.mT @ ratio)


def _through_head(steps: nn.Sequential, inputs: Tensor, relevance: Tensor, rules: Rules) -> Tensor:
    for index, step in reversed(list(enumerate(steps))):
        if isinstance(step, nn.Linear):
            relevance = _through_linear(step, steps[:index](inputs), relevance, rules)
    return relevance


@dataclass(frozen=True)
class _Record:
    """One block's activations, in the order in which they arise."""

    inputs: Tensor
    attention_inputs: Tensor  # the same, or after the norm in a pre-norm block
    query: Tensor  # (batch, heads, columns, width), like the key and the value
    key: Tensor
    value: Tensor
    attention: Tensor
    mixed: Tensor
    attended: Tensor
    middle: Tensor
    mlp_inputs: Tensor
    expanded: Tensor
    contracted: Tensor


class _Block:
    def __init__(self, part: Callable[[str], Any], paths: BlockPaths, head_count: int, activation: Layer) -> None:
        self.head_count, self.activation, self.is_pre_norm = head_count, activation, paths.is_pre_norm
        self.projections = [part(path) for path in paths.projections]
        self.attention_out, self.attention_norm = part(paths.attention_out), part(paths.attention_norm)
        self.expand, self.contract, self.mlp_norm = part(paths.expand), part(paths.contract), part(paths.mlp_norm)

    def forward(self, inputs: Tensor, keys: Tensor, differentiate: bool) -> tuple[Tensor, _Record]:
        attention_inputs = self.attention_norm(inputs) if self.is_pre_norm else inputs
        query, key, value = (self._split(projection(attention_inputs)) for projection in self.projections)
        scores = (query @ key.mT * query.shape[-1] ** -0.5).masked_fill(~keys[:, None, None, :], -torch.inf)
        attention = scores.softmax(-1).requires_grad_() if differentiate else scores.softmax(-1)
        mixed = _merge(attention @ value)
        attended = self.attention_out(mixed)
        middle = attended + inputs if self.is_pre_norm else self.attention_norm(attended + inputs)
        mlp_inputs = self.mlp_norm(middle) if self.is_pre_norm else middle
        expanded = self.activation(self.expand(mlp_inputs))
        contracted = self.contract(expanded)
        of_attention = inputs, attention_inputs, query, key, value, attention, mixed, attended
        record = _Record(*of_attention, middle, mlp_inputs, expanded, contracted)
        return contracted + middle if self.is_pre_norm else self.mlp_norm(contracted + middle), record

    def back(self, record: _Record, relevance: Tensor, rules: Rules) -> tuple[Tensor, Tensor]:
        """The relevance of the input and of the attention map. Norms, activations and the softmax pass it on as is."""
        linear = partial(_through_linear, rules=rules)
        branch, residual = _through_sum(record.contracted, record.middle, relevance, rules)
        relevance = residual + linear(self.expand, record.mlp_inputs, linear(self.contract, record.expanded, branch))
        branch, residual = _through_sum(record.attended, record.inputs, relevance, rules)
        mixed = self._split(linear(self.attention_out, record.mixed, branch))
        attention, value = _through_product(record.attention, record.value, mixed)
        query, key = _through_product(record.query, record.key.mT, attention)
        for projection, share in zip(self.projections, (query, key.mT, value), strict=True):
            residual = residual + linear(projection, record.attention_inputs, _merge(share))
        return residual, attention

    def _split(self, states: Tensor) -> Tensor:
        return states.view(*states.shape[:2], self.head_count, -1).transpose(1, 2)


def _merge(heads: Tensor) -> Tensor:
    return heads.transpose(1, 2).flatten(2)


class RelevanceEncoder:
    """A float64 copy of a model of the families in `FAMILIES`, if its positions are absolute."""

    def __init__(self, module: Any, device: torch.device) -> None:
        config, family = module.config, FAMILIES[module.config.model_type]
        if family.positions != "absolute":
            raise InputError(f"Chefer's relevance propagation has no rules for the attention of {config.model_type}.")
        activation = ACT2FN[getattr(config, family.activation)]
        self._embeddings = embeddings_of(module, device, torch.float64)
        self._blocks = [
            _Block(
                frozen(block, device, torch.float64).get_submodule,
                family.block,
                config.num_attention_heads,
                activation,
            )
            for block in module.base_model.get_submodule(family.blocks)
        ]
        self._head = {
            column: frozen_stack(module, steps, device).double() for column, steps in head_steps(module).items()
        }

    def record(self, grid: Grid, needs: Needs) -> tuple[Tensor, Rewind]:
        """The outputs, and the walk back, which stops at the lowest tensor that was asked for."""
        assert grid.gates is None and not grid.embeddings and not needs.gates, "relevance is of the model as it is"
        lowest = min([*needs.attention, *(layer + 1 for layer in needs.hidden)])
        states = embedded = self._embeddings.finish(self._embeddings.look_up(grid, torch.clone), grid, torch.clone)
        records = {}
        for number, block in enumerate(self._blocks, 1):
            states, record = block.forward(states, grid.attended, needs.backward and number in needs.attention)
            if number >= lowest:
                records[number] = record
        reads = [(slice(None) if column is None else column, steps) for column, steps in self._head.items()]

        def walk(start: Tensor, record_of: Callable[[int], _Record]) -> tuple[dict[int, Tensor], dict[int, Tensor]]:
            """The relevance of the hidden states and of the attention maps, from that of the outputs."""
            relevance, of_maps = torch.zeros_like(states), {}
            for columns, steps in reads:
                relevance[:, columns] = _through_head(steps, states[:, columns], start / len(reads), needs.rules)
            of_states = {len(self._blocks): relevance.sum(-1).float()}
            for number in sorted(records, reverse=True):
                relevance, of_map = self._blocks[number - 1].back(record_of(number), relevance, needs.rules)
                of_states[number - 1] = relevance.sum(-1).float()
                if number in needs.attention:
                    of_maps[number] = of_map.float()
            if lowest == 1 and isinstance(self._embeddings, PatchEmbeddings):
                # On to the pixels. Their rule conserves a patch's relevance, so its sum is known without it.
                positions = self._embeddings.positions[grid.positions]
                of_patches, _ = _through_sum(embedded - positions, positions, relevance, needs.rules)
                of_states[0] = of_patches.sum(-1).float()
            return of_states, of_maps

        def rewind(outputs: Tensor, cotangent: Tensor, trace: Trace) -> None:
            maps = {number: records[number].attention for number in needs.attention}
            trace.attention = {number: each.detach().float() for number, each in maps.items()}
            if maps and needs.backward:
                grads = torch.autograd.grad(outputs, list(maps.values()), cotangent)
                trace.attention_grads = {number: each.float() for number, each in zip(maps, grads, strict=True)}
            with torch.no_grad():
                if not contrasts_among(trace.targets):
                    trace.hidden_relevance, trace.attention_relevance = walk(cotangent, records.pop)
                    trace.target_relevance = trace.attention_relevance
                    return
                # The joint rule scales relevance to its total, which in a difference is zero. So it walks twice.
                own, trace.target_relevance = walk(cotangent.clamp_min(0), records.__getitem__)
                other, other_maps = walk(-cotangent.clamp_max(0), records.pop)
                trace.hidden_relevance = {layer: own[layer] - other[layer] for layer in own}
                trace.attention_relevance = {each: trace.target_relevance[each] - other_maps[each] for each in maps}

        return torch.stack([steps(states[:, columns]) for columns, steps in reads]).mean(0), rewind
