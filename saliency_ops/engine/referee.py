"""Finds the predictions that a lower precision got wrong, by making the close ones again in fp32."""

from collections.abc import Mapping, Sequence

import numpy as np

from saliency_ops.basics.arrays import Floats
from saliency_ops.engine.base import Engine
from saliency_ops.engine.variants import Variant
from saliency_ops.engine.windows import merged_outputs
from saliency_ops.problems.base import ABSENT, Example
from saliency_ops.problems.ties import leeway

_ROUNDING_STEPS = {"bf16": 2**-7, "fp16": 2**-10, "tf32": 2**-10, "int8": 2**-5}  # as a share of a number
# DistilBERT's worst error on 500 sentences, in bf16 and fp16 alike, was 2.4 rounding steps of its largest logit.
_EXPECTED_STEPS = 2.5
_SAFETY = 4  # the next error may be larger than any so far
# int8's errors are several times bf16's. With the usual factor, DistilBERT has a third of SST-2's validation sentences
# checked, and is no faster than in fp32.
_INT8_SAFETY = 2
_FIRST_CHECKS = 32  # this many are checked however clear they are, to learn the model's own error


class Referee:
    """Checks in fp32 every prediction that is within a margin of a tie.

    The margin is a multiple of the largest error seen on this model so far, or of the error to expect from the size of
    its outputs. A prediction that fp32 confirms keeps its own outputs.
    """

    def __init__(self, exact: Engine, precision: str) -> None:
        self._exact, self._step = exact, _ROUNDING_STEPS[precision]
        self._safety = _INT8_SAFETY if precision == "int8" else _SAFETY
        self._largest_output, self._largest_error = 1.0, 0.0
        self.checked_count = 0

    @property
    def margin(self) -> float:
        return self._safety * max(self._largest_error, _EXPECTED_STEPS * self._step * self._largest_output)

    def overruled(self, examples: Sequence[Example], outputs: Mapping[int, Floats]) -> dict[int, Floats]:
        head, found = self._exact.problem.head, {}
        for each in outputs.values():
            self._largest_output = max(self._largest_output, _largest(each[each != ABSENT]))
        leeways = {index: leeway(head, examples[index], each) for index, each in outputs.items()}
        waiting = sorted(leeways, key=leeways.__getitem__)
        while close := waiting[: self._due_count([leeways[index] for index in waiting])]:
            exact = merged_outputs(self._exact, [Variant(examples[index]) for index in close])
            for index, right in zip(close, exact, strict=True):
                self._learn(outputs[index], right)
                if head.predictions(examples[index], outputs[index]) != head.predictions(examples[index], right):
                    found[index] = right
            waiting = waiting[len(close) :]  # the margin may have grown to take in some of these
        return found

    def _due_count(self, leeways: Sequence[float]) -> int:
        return max(_FIRST_CHECKS - self.checked_count, int(np.count_nonzero(np.array(leeways) <= self.margin)))

    def _learn(self, rough: Floats, exact: Floats) -> None:
        self.checked_count += 1
        if np.array_equal(rough == ABSENT, exact == ABSENT):  # or they are the outputs of different windows
            self._largest_error = max(self._largest_error, _largest(rough - exact))


def _largest(values: Floats) -> float:
    return float(np.abs(values).max(initial=0))
