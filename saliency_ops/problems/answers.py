"""Extractive question answering: each position has a start and an end logit, and the answer is a span of the context.

A target's index is (start, end). The span (0, 0) stands for no answer, as in SQuAD 2.
"""

import re
import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from saliency_ops.basics.arrays import Floats, softmax
from saliency_ops.basics.errors import InputError, choices
from saliency_ops.basics.spans import ANSWERS
from saliency_ops.problems.base import ABSENT, Example, Gold, Head, Objective, Prediction, Target

NO_ANSWER = Target("no answer", (0, 0))
_LONGEST_ANSWER = 30  # tokens, as in BERT's own script for SQuAD
_SIDES = {"start": (1, 0), "end": (0, 1)}  # the weights of the two logits; other targets take both


class Answers(Head):
    kind = ANSWERS
    is_per_position = True
    classes = ("answer", NO_ANSWER.name)

    @property
    def target_names(self) -> tuple[str, ...]:
        return *self.classes, *_SIDES

    def read(self, model_output: Any) -> Tensor:
        return torch.stack([model_output.start_logits, model_output.end_logits], -1)

    def unflatten(self, logits: Sequence[float]) -> Floats:
        return np.array(logits, np.float32).reshape(2, -1).T

    def predict(self, example: Example, outputs: Floats) -> Target:
        best = _best_span(example, outputs)
        return best if _logit(outputs, best) >= _logit(outputs, NO_ANSWER) and best.index != (0, 0) else NO_ANSWER

    def describe(self, example: Example, outputs: Floats) -> Prediction:
        assert example.offsets is not None
        target, every = self.predict(example, outputs), (_best_span(example, outputs), NO_ANSWER)
        text, span = "", None
        if target != NO_ANSWER:
            start, end = int(example.offsets[target.index[0], 0]), int(example.offsets[target.index[1], 1])
            text = example.texts[1][start:end].lstrip()  # some tokenizers count the space before a word
            span = end - len(text), end
        probabilities, logits = ([each(outputs, one) for one in every] for each in (self.strength, _logit))
        return Prediction(text, [target.name], self.strength(outputs, target), probabilities, logits, span=span)

    def target(self, name: str, example: Example, outputs: Floats) -> Target:
        if name not in self.target_names:
            raise InputError(f"Question answering has no target {name!r}. {choices(name, self.target_names)}")
        if name in _SIDES:
            return replace(self.predict(example, outputs), name=name)
        return NO_ANSWER if name == NO_ANSWER.name else _best_span(example, outputs)

    def strength(self, outputs: Floats, target: Target) -> float:
        chances = [softmax(outputs[:, side])[position] for side, position in enumerate(target.index)]
        return float(np.prod(np.power(chances, _SIDES.get(target.name, (1, 1)))))

    def scalars(self, outputs: Tensor, targets: Sequence[Target], objective: Objective) -> Tensor:
        spans = torch.tensor([[target.index] for target in targets], device=outputs.device)
        if objective is Objective.MARGIN:
            is_read = outputs > ABSENT / 2
            outputs = outputs - torch.where(is_read, outputs, 0).sum(1, keepdim=True) / is_read.sum(1, keepdim=True)
        elif objective is Objective.LOSS:
            outputs = -outputs.log_softmax(1)
        elif objective is Objective.ODDS:
            outputs = outputs - outputs.scatter(1, spans, ABSENT).logsumexp(1, keepdim=True)
        weights = outputs.new_tensor([_SIDES.get(target.name, (1, 1)) for target in targets])
        return (outputs.gather(1, spans)[:, 0] * weights).sum(1)

    def verdict(self, example: Example, outputs: Floats, target: Target, whole: Floats) -> str:
        return _normalised(self.describe(example, outputs).text)

    def truth(self, gold: Gold, target: Target, verdict: str) -> str | None:
        return _normalised(_nearest(gold, verdict))

    def judge(self, gold: Gold, prediction: Prediction) -> tuple[str, bool | None]:
        label = _nearest(gold, prediction.text)
        return label, _normalised(label) == _normalised(prediction.text)

    def gold_targets(self, gold: Gold, example: Example, outputs: Floats) -> list[Target]:
        """The gold answer as a target. The list is empty if the answer lies in a part that was cut off."""
        if not gold.names:
            return [NO_ANSWER]
        span = gold_span(gold, example)
        return [] if span == NO_ANSWER.index else [Target("gold answer", span)]

    def merge(self, example: Example, by_window: Sequence[Floats]) -> Floats:
        """Take the outputs of one window: that in which the best span is furthest ahead of "no answer"."""
        leads = [
            _logit(outputs, _best_span(window.example, outputs)) - _logit(outputs, NO_ANSWER)
            for window, outputs in zip(example.windows, by_window, strict=True)
        ]
        merged, best = np.full((len(example), 2), ABSENT, np.float32), int(np.argmax(leads))
        merged[example.windows[best].positions] = by_window[best]
        return merged

    def shares(self, example: Example, by_window: Sequence[Floats], target: Target) -> list[tuple[float, Target]]:
        """One window has the whole share: that which holds the most of the span, and in a tie the one `merge` took."""
        is_deciding = self.merge(example, by_window)[:, 0] != ABSENT
        fits = [
            (np.isin(target.index, each.positions).sum(), is_deciding[each.positions].all()) for each in example.windows
        ]
        best = fits.index(max(fits))
        positions = example.windows[best].positions
        inside = replace(target, index=tuple(np.abs(positions[:, None] - target.index).argmin(0).tolist()))
        return [(1.0 if index == best else 0.0, inside) for index in range(len(fits))]


def gold_span(gold: Gold, example: Example) -> tuple[int, int]:
    """The first and last positions of the first gold answer. One that was cut off counts as no answer."""
    assert example.offsets is not None
    context = np.flatnonzero(example.content & (example.segments == 1))
    starts, ends = example.offsets[context].T
    if gold.span is None or not context.size or gold.span[0] < starts[0] or gold.span[1] > ends[-1]:
        return 0, 0
    inside = context[(ends > gold.span[0]) & (starts < gold.span[1])]
    return (int(inside[0]), int(inside[-1])) if inside.size else (0, 0)


def _logit(outputs: Floats, target: Target) -> float:
    return float(outputs[target.index, (0, 1)].sum())


def _best_span(example: Example, outputs: Floats) -> Target:
    starts, ends = np.where((example.content & (example.segments == 1))[:, None], outputs, -np.inf).T
    later_ends = sliding_window_view(np.append(ends, [-np.inf] * (_LONGEST_ANSWER - 1)), _LONGEST_ANSWER)
    start, more = divmod(int((starts[:, None] + later_ends).argmax()), _LONGEST_ANSWER)
    return Target("answer", (start, start + more))


def _nearest(gold: Gold, answer: str) -> str:
    """The gold answer that this one matches, or else the first."""
    return max(gold.names or [""], key=lambda each: _normalised(each) == _normalised(answer))


def _normalised(answer: str) -> str:
    """As SQuAD's exact match compares answers: without case, punctuation or articles."""
    bare = answer.lower().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(?:an?|the)\b", " ", bare).split())
