"""The general engine for language models, whose outputs are the log-probabilities of the classes' names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from saliency_ops.engine.attention import Keys, Pass
from saliency_ops.engine.general import GeneralEngine
from saliency_ops.engine.trace import Needs, Tape
from saliency_ops.engine.variants import Grid, Variant
from saliency_ops.problems.base import Example
from saliency_ops.problems.prompted import Prompted
from saliency_ops.problems.replies import Replies

_Prefix = dict[nn.Module, tuple[Tensor, Tensor]]  # each attention module's keys and values


class CausalEngine(GeneralEngine):
    """Runs the prompt's prefix once. Then a row is the rest of its prompt, followed by the tree of the replies."""

    @cached_property
    def _inputs(self) -> Prompted:
        assert isinstance(self.problem.inputs, Prompted)
        return self.problem.inputs

    def _can_drop_hidden(self) -> bool:
        return True  # positions are passed in, and the mask is ours

    def _read(self, arguments: dict[str, Tensor], current: Pass) -> Tensor:
        grid, replies, start = current.grid, self._inputs.replies, len(self._inputs.prefix)
        rows = torch.arange(len(grid.lengths), device=self.device)[:, None]
        roots = torch.tensor(grid.readouts, device=self.device)[:, None]
        columns = torch.arange(grid.visible.shape[1], device=self.device)
        nodes = (columns - roots).clamp(0, len(replies.tokens))  # 0 for all of the prompt
        depths = torch.tensor(replies.depths, device=self.device)[nodes]
        positions = start + torch.where(nodes > 0, grid.positions[rows, roots] + depths, grid.positions)
        sees = torch.from_numpy(replies.sees).to(self.device)[nodes[:, :, None], nodes[:, None, :]]
        allowed = sees & (columns <= columns[:, None]) & grid.attended[:, None, :]
        current.sight = _Sight(self._prefix, start, positions, allowed)
        read = roots + torch.arange(len(replies.nodes), device=self.device)
        return replies.scores(self._logits(arguments | {"position_ids": positions}, rows, read))

    def _logits(self, arguments: dict[str, Tensor], rows: Tensor, columns: Tensor) -> Tensor:
        """Only at these columns. The model's own forward pass makes them, since some cap or scale them."""
        with self._module.get_output_embeddings().register_forward_pre_hook(lambda _, args: args[0][rows, columns]):
            logits: Tensor = self._module(**arguments).logits
        return logits

    def _forward(self, grid: Grid, tape: Tape) -> Tensor:
        _ = self._prefix  # before this pass's hooks are in place
        return super()._forward(grid, tape)

    @cached_property
    def _prefix(self) -> _Prefix:
        prefix, ids = _Prefix(), np.array(self._inputs.prefix, np.int64)
        if len(ids):
            with torch.inference_mode(False), torch.no_grad():
                grid = self._grid([Variant(Example({"input_ids": ids}, ids < 0, None))], Needs())
                is_earlier = grid.positions[:, None, :] <= grid.positions[:, :, None]
                with self._observed(grid, Tape(Needs(backward=False), grid)) as (current, _):
                    current.sight = _Sight({}, 0, grid.positions, is_earlier, kept=prefix)
                    self._logits(self._arguments(grid), grid.positions[:, :1], grid.positions[:, :1])
        return prefix


@dataclass
class _Sight:
    """What each query of a causal model's pass may attend to, the prefix included."""

    prefix: _Prefix
    start: int  # the prefix's length
    positions: Tensor  # (batch, columns)
    allowed: Tensor  # (batch, queries, keys) among the columns
    kept: _Prefix | None = None  # is filled, in the pass over the prefix itself

    def __post_init__(self) -> None:
        self._masks: dict[int | None, Tensor] = {}

    def __call__(self, module: nn.Module, key: Tensor, value: Tensor, window: int | None) -> tuple[Tensor, ...]:
        if self.kept is not None:
            self.kept[module] = key, value
        if self.start:
            both = zip(self.prefix[module], (key, value), strict=True)
            key, value = (torch.cat([shared.expand(len(own), -1, -1, -1), own], 2) for shared, own in both)
        if window not in self._masks:
            self._masks[window] = self._mask(window)
        return key, value, self._masks[window]

    def _mask(self, window: int | None) -> Tensor:
        allowed = nn.functional.pad(self.allowed, (self.start, 0), value=True)
        if window:
            shared = torch.arange(self.start, device=allowed.device).expand(len(allowed), -1)
            allowed &= self.positions[:, :, None] - torch.cat([shared, self.positions], 1)[:, None, :] < window
        return torch.where(allowed, 0.0, torch.finfo(torch.float32).min)[:, None]


class EncoderDecoderEngine(GeneralEngine):
    """The encoder reads the prompt once, and the decoder goes down each path of the replies' tree."""

    own_keys: ClassVar[Keys] = Keys.REPLY

    def _read(self, arguments: dict[str, Tensor], current: Pass) -> Tensor:
        assert isinstance(self.problem.inputs, Prompted)
        del arguments["decoder_attention_mask"]
        return decoded_scores(self._module, arguments, self.problem.inputs.replies)


def decoded_scores(module: Any, arguments: dict[str, Any], replies: Replies) -> Tensor:
    ids, by_path = arguments["input_ids"], []
    start = module.generation_config.decoder_start_token_id
    for path in replies.paths:
        reply = ids.new_tensor([module.config.decoder_start_token_id if start is None else start, *path])
        output = module(**arguments, decoder_input_ids=reply.expand(len(ids), -1))
        arguments = {"attention_mask": arguments.get("attention_mask")}
        arguments["encoder_outputs"] = (output.encoder_last_hidden_state,)
        by_path.append(output.logits)
    return replies.scores(replies.gathered(by_path))
