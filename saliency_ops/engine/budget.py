"""How many tokens, padding included, go into one batch."""

from typing import Any

import torch

from saliency_ops.engine.hardware import gpu_share

_ON_A_CPU = 1024  # its matrix products are at full speed by then, and more would only take memory
_MOST = 65_536  # a cap for small models, whose batches memory alone would hardly limit
_SHARE_OF_FREE_MEMORY = 0.5  # the rest is for the explainers' own tensors, and for fragmentation
_STATES_A_BLOCK = 16  # what a backward pass keeps of each cell, in multiples of the hidden size
_MAPS_A_BLOCK = 4  # the softmax, the gated map, and their gradients
_USUAL_COLUMNS = 512  # longer texts that need their maps rely on the halving of a batch that does not fit


def token_budget(config: Any, max_length: int, device: torch.device, keeps_blocks: bool = True) -> int:
    """On a GPU, as many as fit a pass in float32 with its attention maps spelled out.

    A backward pass keeps every block's values. A pass that only goes forward holds one block's at a time.
    """
    if device.type != "cuda":
        return _ON_A_CPU
    (unreserved, total), used = torch.cuda.mem_get_info(device), torch.cuda.memory_allocated(device)
    own = total * gpu_share()  # workers on one card each find it nearly empty
    free = min(own, unreserved + torch.cuda.memory_reserved(device)) - used
    maps = _MAPS_A_BLOCK * config.num_attention_heads * min(max_length, _USUAL_COLUMNS)
    blocks = config.num_hidden_layers if keeps_blocks else 1
    cell = torch.float32.itemsize * blocks * (_STATES_A_BLOCK * config.hidden_size + maps)
    return max(1, min(_MOST, int(_SHARE_OF_FREE_MEMORY * free / cell)))
