"""The general engine: the checkpoint's own modules, observed through hooks and transformers' attention interface."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from saliency_ops.basics.errors import InputError
from saliency_ops.engine import attention, pooling
from saliency_ops.engine.attention import Keys, Pass
from saliency_ops.engine.base import Engine
from saliency_ops.engine.trace import Tape
from saliency_ops.engine.variants import WORDS, Grid
from saliency_ops.models.families import first_position, pools_mean
from saliency_ops.models.pooling import sentence_head
from saliency_ops.problems.base import Problem
from saliency_ops.problems.sentences import IS_POOLED

# The names of a decoder's attention modules.
_TO_ITSELF, _TO_THE_ENCODER = ("self_attn", "SelfAttention"), ("encoder_attn", "EncDecAttention", "cross_attn")


def pools_last_token(module: Any) -> bool:
    return hasattr(module, "score") and not module.config.is_encoder_decoder


def attend_by(module: Any, implementation: str) -> None:
    for part in module.modules():  # T5's two stacks each have a config of their own
        if hasattr(part, "set_attn_implementation"):
            part.set_attn_implementation(implementation)


class GeneralEngine(Engine):
    """Serves any architecture made of a list of blocks. It takes the module over: pass a copy of one that is shared.

    The blocks and hidden states of an encoder-decoder are its encoder's.
    """

    name = "general"
    own_keys: ClassVar[Keys] = Keys.SHIFTED  # what a decoder reads

    def __init__(self, module: Any, problem: Problem, device: torch.device, dtype: torch.dtype) -> None:
        config = module.config
        super().__init__(config, problem, device, dtype)
        self._module = module.eval().requires_grad_(False).to(device)
        self._first_position = first_position(module)
        self._encoder = module.base_model.get_encoder() if config.is_encoder_decoder else module
        self._blocks = self._find_blocks()
        self._dropout = attention.DROPOUTS.get(config.model_type)
        decoder = module.base_model.get_decoder().named_modules() if config.is_encoder_decoder else ()
        by_name = dict.fromkeys(_TO_ITSELF, self.own_keys) | dict.fromkeys(_TO_THE_ENCODER, Keys.ENCODED)
        self._keys = {part: keys for name, part in decoder if (keys := by_name.get(name.rpartition(".")[2]))}
        config.use_cache = False
        if pools_last_token(module) and config.pad_token_id is None:
            config.pad_token_id = -1  # no token's id; without one, the head refuses batches
        if not self._dropout:
            attend_by(module, attention.NAME)

    def _find_blocks(self) -> nn.ModuleList:
        count = getattr(self._module.config, "num_hidden_groups", self.layer_count)  # ALBERT runs each many times
        for child in self._encoder.modules():
            if isinstance(child, nn.ModuleList) and len(child) == count:
                return child
        raise InputError(f"{type(self._module).__name__} is not supported: it has no list of {count} blocks.")

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        name = type(self._module).__name__
        if tape.needs.attention and self._module.config.is_encoder_decoder:
            raise InputError(
                f"{name} is an encoder-decoder, so no one chain of attention maps leads to its prediction."
            )
        if WORDS in tape.needs.hidden and "input_ids" not in grid.inputs:
            raise InputError("Only the tuned engine exposes the vectors of patches.")
        with self._observed(grid, tape) as (current, pooled):
            outputs = self._read(self._arguments(grid), current)
        if current.maps_seen != self.layer_count and (tape.needs.attention or tape.gates is not None):
            raise InputError(f"{name} does not expose its attention maps.")
        return pooled[0] if pooled else outputs

    def _read(self, arguments: dict[str, Tensor], current: Pass) -> Tensor:
        if (head := sentence_head(self._module)) is None:
            return self.problem.head.read(self._module(**arguments))
        states = self._module(**arguments).last_hidden_state
        with torch.autocast(self.device.type, enabled=False):
            outputs: Tensor = head.steps(pooling.pooled(head, states, current.grid, current.tape, self.layer_count))
        return outputs

    def _arguments(self, grid: Grid) -> dict[str, Tensor]:
        # Ids go in, never inputs_embeds, with which some heads cannot find their token.
        arguments = {name: values for name, values in grid.inputs.items() if name != IS_POOLED}
        if "input_ids" in arguments or not grid.attends_to_all:
            arguments["attention_mask"] = grid.attended.long()
        if self._first_position:  # RoBERTa counts non-pad ids, so a padded-out token would shift the later ones
            arguments["position_ids"] = grid.positions + self._first_position
        if self._module.config.is_encoder_decoder:
            arguments["decoder_attention_mask"] = attention.shifted(grid.attended.long())
        return arguments

    @contextmanager
    def _observed(self, grid: Grid, tape: Tape) -> Iterator[tuple[Pass, list[Tensor]]]:
        current, pooled = Pass(tape, grid, self._keys), list[Tensor]()

        def looked_up(_: nn.Module, __: Any, words: Tensor) -> Tensor:
            if current.block:  # a decoder shares the table
                return words
            return tape.hidden(WORDS, grid.substitute(WORDS, words)).clone()  # some models add positions in place

        def before(_: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
            layer, current.block = current.block, current.block + 1
            return tape.hidden(layer, grid.substitute(layer, args[0])), *args[1:]

        def after(_: nn.Module, __: Any, output: Any) -> None:
            if current.block == self.layer_count:
                tape.hidden(self.layer_count, output[0] if isinstance(output, tuple) else output)

        def scored(_: nn.Module, __: Any, logits: Tensor) -> None:
            pooled.append(logits[torch.arange(len(logits)), grid.readouts])

        with ExitStack() as hooks:
            if WORDS in tape.needs.hidden or WORDS in grid.embeddings:
                hooks.enter_context(self._encoder.get_input_embeddings().register_forward_hook(looked_up))
            for block in self._blocks:
                hooks.enter_context(block.register_forward_pre_hook(before))
                if self._dropout:
                    hooks.enter_context(block.get_submodule(self._dropout).register_forward_hook(attention.at_dropout))
            hooks.enter_context(self._blocks[-1].register_forward_hook(after))
            if pools_last_token(self._module):
                hooks.enter_context(self._module.score.register_forward_hook(scored))
            if pools_mean(self._module) and tape.gates is not None:
                gated = partial(_gated_for_pooling, tape, self.layer_count, grid.attended)
                hooks.enter_context(self._module.base_model.final_norm.register_forward_hook(gated))
            hooks.enter_context(torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32))
            hooks.callback(attention.current_pass.reset, attention.current_pass.set(current))
            yield current, pooled


def _gated_for_pooling(tape: Tape, block: int, attended: Tensor, _: nn.Module, __: Any, states: Tensor) -> Tensor:
    """Weight the states by their gates before mean pooling, or a shut token would still reach the head."""
    shares = tape.gated(block, attended[:, None, None, :].float(), first_query=None)[:, 0, 0]
    return states * (shares * attended.sum(-1, keepdim=True))[..., None]
