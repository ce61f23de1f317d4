"""Single-label classification of one text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from saliency_ops.arrays import Floats
from saliency_ops.errors import InputError, choices
from saliency_ops.problems.base import Example, Objective, Problem, Target
from saliency_ops.words import Word, group_tokens


class TextClassification(Problem[str]):
    def __init__(self, tokenizer: Any, classes: Sequence[str], max_length: int, readout: int | None) -> None:
        self.tokenizer = tokenizer
        self.classes = tuple(classes)
        self.max_length = max_length
        self.readout = readout
        self.pad_id = tokenizer.pad_token_id
        self.mask_id = tokenizer.mask_token_id
        # SentencePiece keeps its control tokens among its pieces, so it finds a typed one even when told to split them.
        controls = [getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "cls", "sep", "pad", "mask")]
        self._stand_ins = {} if tokenizer.unk_token_id is None else dict.fromkeys(controls, tokenizer.unk_token_id)
        self._targets = [Target(name, (index,)) for index, name in enumerate(classes)]

    def encode(self, rows: Sequence[str]) -> list[Example]:
        if not rows:
            return []
        # Split special tokens: a "[SEP]" or "</s>" typed in a text is text, and must not steer the model.
        batch = self.tokenizer(list(rows), truncation=True, max_length=self.max_length, split_special_tokens=True)
        return [self._example(encoding) for encoding in batch.encodings]

    def _example(self, encoding: Any) -> Example:
        ids, content = encoding.ids, [text is not None for text in encoding.sequence_ids]
        ids = [self._stand_ins.get(each, each) if typed else each for each, typed in zip(ids, content, strict=True)]
        return Example(
            inputs={"input_ids": np.array(ids, dtype=np.int64)},
            content=np.array(content, dtype=bool),
            readout=self.readout,
            segments=np.zeros(len(encoding), dtype=np.int64),
            offsets=np.array(encoding.offsets, dtype=np.int64).reshape(-1, 2),
            is_truncated=bool(encoding.overflowing),
        )

    def tokens(self, example: Example) -> list[str]:
        """The vocabulary's own spelling of each position."""
        return list(self.tokenizer.convert_ids_to_tokens(example.inputs["input_ids"].tolist()))

    def words(self, text: str, example: Example) -> list[Word]:
        assert example.offsets is not None
        positions = np.flatnonzero(example.content)
        return group_tokens(text, zip(positions.tolist(), *example.offsets[positions].T.tolist(), strict=True))

    def target(self, name: str) -> Target:
        if name not in self.classes:
            raise InputError(f"The model has no class {name!r}. {choices(name, self.classes)}")
        return self._targets[self.classes.index(name)]

    def predict(self, example: Example, outputs: Floats) -> Target:
        return self._targets[int(outputs.argmax())]

    def probabilities(self, outputs: Floats) -> NDArray[np.float64]:
        odds = np.exp(outputs.astype(np.float64) - outputs.max())
        return np.asarray(odds / odds.sum())

    def probability(self, outputs: Floats, target: Target) -> float:
        return float(self.probabilities(outputs)[target.index])

    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        if objective is Objective.MARGIN:
            outputs = outputs - outputs.mean(-1, keepdim=True)
        elif objective is Objective.LOSS:
            outputs = -outputs.log_softmax(-1)
        return outputs.gather(1, torch.tensor([target.index for target in targets], device=outputs.device))[:, 0]
