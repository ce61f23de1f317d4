"""Texts for an embedding model: one for a classifier above it, or a pair whose similarity is the prediction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from saliency_ops.basics.arrays import Ints
from saliency_ops.basics.errors import InputError
from saliency_ops.problems.base import Example
from saliency_ops.problems.composed import Composed, Reading
from saliency_ops.problems.frames import Frame, Framing
from saliency_ops.problems.texts import Texts
from saliency_ops.problems.tokenizing import Tokenized, tokenizing

IS_POOLED = "is_pooled"  # an input that only the pooling reads
# Of cosines, whose embeddings have been given length 1 already, and of the others that sentence-transformers has.
SIMILARITIES = {
    "cosine": lambda one, other: (one * other).sum(-1),
    "dot": lambda one, other: (one * other).sum(-1),
    "euclidean": lambda one, other: -torch.linalg.vector_norm(one - other, dim=-1),
    "manhattan": lambda one, other: -(one - other).abs().sum(-1),
}


class Apart:
    """Tokenises each text by itself after its own prompt, and lays them end to end. `type_ids` tell them apart."""

    def __init__(self, tokenizer: Any, prompts: Sequence[str]) -> None:
        plain = tokenizing(tokenizer)
        self._sides = [Framing(tokenizer, Frame((prompt, ""))) if prompt else plain for prompt in prompts]
        self.added_ids = plain.added_ids
        # As sentence-transformers counts a prompt's tokens: alone, without the special token that closes it.
        alone = plain((prompt,) for prompt in prompts)
        self.prompt_lengths = [int(np.flatnonzero(each.owners >= 0).max(initial=-1)) + 1 for each in alone]

    def __call__(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Tokenized]:
        rows = list(rows)
        if any(len(row) != len(self._sides) for row in rows):
            raise InputError(
                "This model classifies one text at a time. Leave out --text-pair."
                if len(self._sides) == 1
                else "This model has no classifier, so what it predicts is the similarity of two texts. Give the second"
                " with --text-pair. If its last layer gives logits, name them with --class."
            )
        by_side = [tokenize([(row[side],) for row in rows]) for side, tokenize in enumerate(self._sides)]
        for texts, *parts in zip(rows, *by_side, strict=True):
            ids, owners, offsets = (
                np.concatenate([getattr(each, name) for each in parts]) for name in ("ids", "owners", "offsets")
            )
            sides = np.arange(len(parts)).repeat([len(each.ids) for each in parts])
            yield Tokenized(texts, ids, sides, np.where(owners >= 0, sides, -1), offsets)


@dataclass(kw_only=True)
class Sentences(Texts):
    tokenize: Apart
    skips_prompt: bool = False

    def _whole(self, tokenized: Tokenized) -> Example:
        inputs: dict[str, Any] = {"input_ids": tokenized.ids}
        sides = tokenized.type_ids
        if self.skips_prompt:
            own_positions = np.arange(len(sides)) - np.searchsorted(sides, sides)
            inputs[IS_POOLED] = own_positions >= np.take(self.tokenize.prompt_lengths, sides)
        return replace(super()._whole(tokenized), inputs=inputs, segments=sides)


@dataclass(kw_only=True)
class SentencePairs(Sentences, Composed):
    """`max_length` holds for each text."""

    similarity: str
    # Two texts with nothing left are identical. A text that is wholly hidden counts as unrelated to the other instead.
    unrelated: float = 0

    def _rooms(self, whole: Example, shorter: Sequence[Ints], longer: Ints) -> tuple[int, int]:
        assert whole.segments is not None
        rooms = self.max_length - np.bincount(whole.segments[~whole.content], minlength=2)
        side = int(whole.segments[longer[0]])
        return int(rooms[1 - side]), int(rooms[side])

    def _read(self, example: Example) -> list[Reading]:
        readings = []
        for positions in (np.flatnonzero(example.segments == side) for side in (0, 1)):
            inputs = {name: values[positions] for name, values in example.inputs.items()}
            readings.append(Reading(Example(inputs, example.content[positions], None), positions))
        return readings

    def combine(self, outputs: Tensor, is_empty: Tensor) -> Tensor:
        similarities = SIMILARITIES[self.similarity](outputs[:, 0], outputs[:, 1])
        return torch.where(is_empty.any(1), self.unrelated, similarities)[:, None]
