"""The general engine: the checkpoint's own modules, observed through hooks and transformers' attention interface."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from saliency_ops.engine.base import Engine
from saliency_ops.engine.families import first_position
from saliency_ops.engine.layers import fused_attention
from saliency_ops.engine.trace import Tape
from saliency_ops.engine.variants import WORDS, Grid
from saliency_ops.errors import InputError
from saliency_ops.problems.base import Problem

_ATTENTION_NAME = "saliency_ops"


@dataclass
class _Pass:
    tape: Tape
    block: int = 0
    maps_shown: int = 0


_current: ContextVar[_Pass] = ContextVar("saliency_ops_pass")


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    current = _current.get(None)
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    if current is None or not current.tape.wants_map(current.block):
        # Masks are 0 or the most negative float32, which is infinite in half precision; fused attention takes bools.
        allowed = None if attention_mask is None else attention_mask == 0
        mixed = fused_attention(query, key, value, allowed, scaling)
    else:
        scores = query @ key.mT * (query.shape[-1] ** -0.5 if scaling is None else scaling)
        scores = scores if attention_mask is None else scores + attention_mask
        mixed = current.tape.attention(current.block, scores).to(value.dtype) @ value
        current.maps_shown += 1
    return mixed.transpose(1, 2).contiguous(), None


AttentionInterface.register(_ATTENTION_NAME, _attend)
# Without a mask function of the same name the mask arrives as None, and padding silently changes the logits.
AttentionMaskInterface.register(_ATTENTION_NAME, eager_mask)


class GeneralEngine(Engine):
    """Serves any architecture made of a list of blocks. It takes the module over: pass a copy of one that is shared."""

    name = "general"

    def __init__(self, module: Any, problem: Problem[Any], device: torch.device, dtype: torch.dtype) -> None:
        super().__init__(problem, module.config.num_hidden_layers, device, dtype)
        self._module = module.eval().requires_grad_(False).to(device)
        self._module.config.use_cache = False
        self._module.set_attn_implementation(_ATTENTION_NAME)
        self._first_position = first_position(module)
        lists = (child for child in module.modules() if isinstance(child, nn.ModuleList))
        blocks = next((child for child in lists if len(child) == self.layer_count), None)
        if blocks is None:
            raise InputError(f"{type(module).__name__} is not supported: it has no list of {self.layer_count} blocks.")
        self._blocks = blocks

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        # Ids go in, never inputs_embeds, with which a decoder's head cannot find its last token.
        inputs = dict(grid.inputs)
        if "input_ids" in inputs:
            inputs["attention_mask"] = grid.attended.long()
            if self._first_position:  # RoBERTa counts non-pad ids, so a padded-out token would shift the later ones
                inputs["position_ids"] = grid.positions + self._first_position
        elif not grid.visible.all():
            raise InputError("Only tokens can be removed from an input, not patches.")
        elif WORDS in tape.needs.hidden:
            raise InputError("Only tokens have word vectors, not patches.")
        half = torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)
        with self._observed(grid, tape) as current, half:
            outputs = self.problem.read(self._module(**inputs))
        if current.maps_shown != sum(tape.wants_map(block + 1) for block in range(self.layer_count)):
            raise InputError(f"{type(self._module).__name__} does not expose its attention maps.")
        return outputs

    @contextmanager
    def _observed(self, grid: Grid, tape: Tape) -> Iterator[_Pass]:
        current = _Pass(tape)

        def before(layer: int, _: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
            current.block = layer + 1
            return tape.hidden(layer, grid.substitute(layer, args[0])), *args[1:]

        def looked_up(_: nn.Module, __: Any, words: Tensor) -> Tensor:
            return tape.hidden(WORDS, grid.substitute(WORDS, words)).clone()  # some models add positions in place

        def after(_: nn.Module, __: Any, output: Any) -> None:
            tape.hidden(self.layer_count, output[0] if isinstance(output, tuple) else output)

        with ExitStack() as hooks:
            if WORDS in tape.needs.hidden or WORDS in grid.embeddings:
                hooks.enter_context(self._module.get_input_embeddings().register_forward_hook(looked_up))
            for layer, block in enumerate(self._blocks):
                hooks.enter_context(block.register_forward_pre_hook(partial(before, layer)))
            hooks.enter_context(self._blocks[-1].register_forward_hook(after))
            hooks.callback(_current.reset, _current.set(current))
            yield current
