"""Zero-shot classification: an NLI model reads the text once with each class's hypothesis, as in the pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from saliency_ops.basics.arrays import Ints
from saliency_ops.basics.errors import InputError
from saliency_ops.problems.base import Example
from saliency_ops.problems.composed import Composed, Reading
from saliency_ops.problems.frames import CLASS, TEXT
from saliency_ops.problems.tokenizing import Tokenized, tokenizing

USUAL_PROMPT = "This example is {class}."  # the pipeline's


def hypotheses_of(prompt: str | None, classes: Sequence[str]) -> list[str]:
    prompt = USUAL_PROMPT if prompt is None else prompt.replace("{}", CLASS)
    if CLASS not in prompt or TEXT in prompt:
        raise InputError(f'For an NLI model, --prompt is the hypothesis alone, such as "This text is about {CLASS}."')
    return [prompt.replace(CLASS, name) for name in classes]


class Premises:
    """Tokenises a text as the first of a pair, up to where the second starts."""

    def __init__(self, tokenizer: Any, hypotheses: Sequence[str]) -> None:
        self._tokenize, self._hypothesis = tokenizing(tokenizer), hypotheses[0]
        self.added_ids = self._tokenize.added_ids
        # Each hypothesis with the special tokens after it.
        self.tails = [each[_second_start(each) :] for each in self._tokenize(("a", each) for each in hypotheses)]
        self.shortest = min(len(tail.ids) for tail in self.tails)

    def __call__(self, rows: Iterable[tuple[str, ...]]) -> Iterator[Tokenized]:
        rows = list(rows)
        if any(len(row) > 1 for row in rows):
            raise InputError("With --class, the second text of each pair is a hypothesis. Leave out --text-pair.")
        for each in self._tokenize((text, self._hypothesis) for (text,) in rows):
            first = each[: _second_start(each)]
            yield Tokenized(each.texts[:1], first.ids, first.type_ids, first.owners, first.offsets)


def _second_start(pair: Tokenized) -> int:
    return int(np.argmax(pair.owners == 1))


@dataclass(kw_only=True)
class Hypotheses(Composed):
    tokenize: Premises
    limit: int  # of a reading's tokens
    entailment: int  # the index of that output
    is_against_contradiction: bool  # each class is a decision of its own, and not a choice among them all

    def _read(self, example: Example) -> list[Reading]:
        return [self._with(example, tail) for tail in self.tokenize.tails]

    def _with(self, example: Example, tail: Tokenized) -> Reading:
        """A longer hypothesis leaves less room for the text."""
        text = np.flatnonzero(example.content)
        excess = max(0, len(example) + len(tail.ids) - self.limit)
        kept: Ints = np.union1d(np.flatnonzero(~example.content), self._cut(text, max(1, len(text) - excess)))
        inputs = {"input_ids": np.append(example.inputs["input_ids"][kept], tail.ids)}
        if self._takes_types:
            types = example.inputs.get("token_type_ids", np.zeros(len(example), np.int64))
            inputs["token_type_ids"] = np.append(types[kept], tail.type_ids)
        reading = Example(inputs, np.append(example.content[kept], tail.owners >= 0), self._readout(inputs))
        return Reading(reading, np.append(kept, np.full(len(tail.ids), -1)))

    def combine(self, outputs: Tensor, is_empty: Tensor) -> Tensor:
        entailed = outputs[..., self.entailment]
        return entailed - outputs[..., 0 if self.entailment else -1] if self.is_against_contradiction else entailed
