"""A checkpoint's own forward pass, in which no engine has a part. The engines are checked against it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from saliency_ops.basics.arrays import Floats
from saliency_ops.basics.errors import InputError
from saliency_ops.engine.language import decoded_scores
from saliency_ops.models.checkpoint import Checkpoint
from saliency_ops.models.pooling import sentence_head
from saliency_ops.problems.base import Example, Problem
from saliency_ops.problems.prompted import Prompted
from saliency_ops.problems.sentences import IS_POOLED


def own_outputs(checkpoint: Checkpoint, problem: Problem, example: Example) -> Floats:
    module = checkpoint.module
    inputs = {name: torch.from_numpy(values).to(module.device)[None] for name, values in example.inputs.items()}
    with torch.no_grad():
        outputs: Floats = own_forward(module, problem, inputs)[0].cpu().numpy()
    if not torch.from_numpy(outputs).isfinite().all():
        raise InputError(f"{checkpoint.name} gives logits that are not finite: its weights are damaged.")
    return outputs


def own_forward(module: Any, problem: Problem, inputs: Mapping[str, Tensor]) -> Tensor:
    """(batch, ...) outputs, for rows of one length."""
    if isinstance(prompted := problem.inputs, Prompted):
        if prompted.is_causal:
            return _continued(module, prompted, inputs["input_ids"])
        return decoded_scores(module, dict(inputs), prompted.replies)
    if head := sentence_head(module):
        states = module(input_ids=inputs["input_ids"]).last_hidden_state
        outputs: Tensor = head(states, inputs.get(IS_POOLED, torch.ones_like(inputs["input_ids"], dtype=torch.bool)))
        return outputs
    return problem.head.read(module(**inputs))


def _continued(module: Any, prompted: Prompted, ids: Tensor) -> Tensor:
    """The whole prompt again for each path of the replies' tree."""
    replies = prompted.replies

    def column(tokens: tuple[int, ...]) -> Tensor:
        return ids.new_tensor(tokens).expand(len(ids), -1)

    prompt = torch.cat([column(prompted.prefix), ids[:, : ids.shape[1] - len(replies.tokens)]], 1)
    by_path = [
        module(input_ids=torch.cat([prompt, column(path)], 1)).logits[:, prompt.shape[1] - 1 :].clone()
        for path in replies.paths
    ]
    return replies.scores(replies.gathered(by_path))
