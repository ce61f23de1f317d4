"""The names of the classes as replies of a language model. Names that start alike share the work on their start."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

Ids = tuple[int, ...]


class Replies:
    """A tree with a node for each start of a reply that has a token still to come. The first is the empty one."""

    def __init__(self, replies: Sequence[Ids]) -> None:
        self.nodes = sorted({ids[:length] for ids in replies for length in range(len(ids))})
        self.tokens = [node[-1] for node in self.nodes[1:]]
        self.depths = [len(node) for node in self.nodes]
        # (nodes, nodes) whether the second lies on the way to the first.
        self.sees = np.array([[node[: len(other)] == other for other in self.nodes] for node in self.nodes])
        self.paths = [node for node, seen in zip(self.nodes, self.sees.sum(0), strict=True) if seen == 1]
        self._places = {node: place for place, node in enumerate(self.nodes)}
        self._replies = list(replies)

    def scores(self, logits: Tensor) -> Tensor:
        """(batch, classes) each reply's log-probability, from the (batch, nodes, vocabulary) logits."""
        chances = logits.float().log_softmax(-1)
        return torch.stack([self._score(ids, chances) for ids in self._replies], 1)

    def gathered(self, by_path: Sequence[Tensor]) -> Tensor:
        """The nodes' logits, from the (batch, steps, vocabulary) logits along each of the paths."""
        found = {
            path[:step]: logits[:, step]
            for path, logits in zip(self.paths, by_path, strict=True)
            for step in range(len(path) + 1)
        }
        return torch.stack([found[node] for node in self.nodes], 1)

    def _score(self, ids: Ids, chances: Tensor) -> Tensor:
        total = chances[:, [self._places[ids[:step]] for step in range(len(ids))], list(ids)].sum(1)
        # "1" is the start of "10", and would always be the likelier. So it counts only if it does not go on so.
        onward = [other[len(ids)] for other in self._replies if other != ids and other[: len(ids)] == ids]
        if not onward:
            return total
        after = chances[:, self._places[ids]]
        return total + after.index_fill(1, torch.tensor(onward, device=after.device), -torch.inf).logsumexp(1)
