"""A text within a prompt, for a language model that replies with the name of a class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from saliency_ops.basics.errors import RowError
from saliency_ops.problems.base import Example
from saliency_ops.problems.replies import Ids, Replies
from saliency_ops.problems.texts import Texts
from saliency_ops.problems.tokenizing import Tokenized


@dataclass(kw_only=True)
class Prompted(Texts):
    """An encoder-decoder's example is its whole prompt.

    A causal model's lacks the prefix, which is the same for every text. After the prompt it has the tokens of the
    replies' tree, so that one pass scores every class.
    """

    replies: Replies
    is_causal: bool
    prefix: Ids = ()
    opening: Ids = ()  # white space that the model writes before any reply

    def _whole(self, tokenized: Tokenized) -> Example:
        start, more = len(self.prefix), [*self.opening, *self.replies.tokens] if self.is_causal else []
        if tuple(tokenized.ids[:start]) != self.prefix:
            raise RowError("The text changes how the prompt before it is tokenised. Put a line break before {text}.")
        columns = [
            np.concatenate([values[start:], np.broadcast_to(fill, (len(more), *values.shape[1:]))]).astype(np.int64)
            for values, fill in ((tokenized.ids, more), (tokenized.owners, -1), (tokenized.offsets, 0))
        ]
        ids, owners, offsets = columns
        example = super()._whole(Tokenized(tokenized.texts, ids, np.zeros_like(ids), owners, offsets))
        return replace(example, inputs={"input_ids": ids})

    def _readout(self, inputs: Mapping[str, NDArray[Any]]) -> int | None:
        return len(inputs["input_ids"]) - len(self.replies.nodes) if self.is_causal else None
