"""Which of a corpus's rows are lessons, and which are held out for the exam. This needs no torch."""

import random
from dataclasses import dataclass
from functools import cached_property

ATTEMPTS = (1, 2)  # the second student has more lessons, and a new exam
LEAST_ROWS = 80
TOO_FEW_ROWS = f"a student needs at least {LEAST_ROWS} distinct documents"

# Tokens are what a student learns from, and what its lessons cost. A large corpus can afford more of them.
_LEAST_LESSON_TOKENS, _MOST_LESSON_TOKENS, _LESSON_SHARE = 15_000, 50_000, 0.01
_LEAST_LESSONS = 32
# Rows are predicted, for each one that is taught or examined, so that rare classes can get more than their share.
_CANDIDATES = 3
_EXAM_TOKENS, _SMALLEST_EXAM, _LARGEST_EXAM = 4000, 16, 64
_EXAM_SHARE = 0.2  # of the rows, at most


@dataclass(frozen=True)
class Syllabus:
    row_count: int
    mean_tokens: float  # that the model reads at once
    seed: int

    def exam(self, attempt: int) -> list[int]:
        """The rows from which an exam is chosen. Attempt 0 is a student of an earlier window, and gets the first's."""
        start = 0 if attempt == ATTEMPTS[-1] else self._held_out_count
        return self._order[start : start + self._held_out_count]

    def candidates(self, attempt: int) -> list[int]:
        """The rows from which an attempt's new lessons are chosen. The first exam's rows can teach the second."""
        start, count = 2 * self._held_out_count, _CANDIDATES * self._lesson_count
        if attempt == ATTEMPTS[0]:
            return self._order[start : start + count]
        return self._order[start + count :] + self.exam(ATTEMPTS[0])

    def taught_share(self, attempt: int) -> float:
        """Of the candidates."""
        return min(1, self._lesson_count / len(self.candidates(attempt)))

    @property
    def examined_share(self) -> float:
        return min(1, self._exam_size / self._held_out_count)

    @property
    def _lesson_count(self) -> int:
        affordable = _LESSON_SHARE * self.row_count * self.mean_tokens
        tokens = min(max(affordable, _LEAST_LESSON_TOKENS), _MOST_LESSON_TOKENS)
        return max(_LEAST_LESSONS, round(tokens / self.mean_tokens))

    @property
    def _exam_size(self) -> int:
        return min(max(round(_EXAM_TOKENS / self.mean_tokens), _SMALLEST_EXAM), _LARGEST_EXAM)

    @property
    def _held_out_count(self) -> int:
        return min(_CANDIDATES * self._exam_size, int(_EXAM_SHARE * self.row_count))

    @cached_property
    def _order(self) -> list[int]:
        count = len(ATTEMPTS) * (self._held_out_count + _CANDIDATES * self._lesson_count)
        return random.Random(f"learning:{self.seed}").sample(range(self.row_count), min(count, self.row_count))
