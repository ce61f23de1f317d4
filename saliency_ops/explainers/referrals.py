"""Which documents the teacher explains in the student's place: the few that the student is likeliest to get wrong.

Those hold tokens that are common now, but were rare in its lessons, or are of a class that it has hardly seen.
"""

from collections.abc import Sequence

import numpy as np

from saliency_ops.explainers.student import Student
from saliency_ops.problems.base import Example, Target

REFERRED_SHARE = 0.02  # of the documents, and about as much of the tokens. It adds about half a prediction to each
_LEAST_LESSONS = 5  # with fewer, a class counts like a new token
# A referral makes its tokens less new by this many lessons, so that one new word does not take all the places.
_REFERRAL_WORTH = 0.25


def referred(
    student: Student, examples: Sequence[Example], targets: Sequence[Target], copies: Sequence[int]
) -> list[int]:
    """Indexes of the examples, each of which stands for so many `copies`."""
    if not (most := round(REFERRED_SHARE * len(examples))):
        return []
    terms = [_terms(student, example, target) for example, target in zip(examples, targets, strict=True)]
    holders = np.repeat(np.arange(len(terms)), [len(each) for each in terms])
    distinct, places = np.unique(np.concatenate(terms), return_inverse=True)
    expected = np.bincount(places, np.array(copies)[holders]) / sum(copies) * student.lesson_count
    is_known = (distinct >= 0) & (distinct < len(student.token_counts))
    seen = 1.0 + np.where(is_known, student.token_counts.take(distinct, mode="clip"), 0)

    chosen: list[int] = []
    room = REFERRED_SHARE * sum(map(len, examples))
    while len(chosen) < most and room > 0:
        novelty = np.log(expected / seen).clip(0) ** 2
        doubts = np.bincount(holders, novelty[places], len(examples))
        doubts[chosen] = 0
        if not doubts[index := int(doubts.argmax())]:
            break
        chosen.append(index)
        seen[places[holders == index]] += _REFERRAL_WORTH
        room -= len(examples[index])
    return chosen


def token_ids(example: Example) -> list[int]:
    """Each once."""
    return list(set(example.inputs["input_ids"][example.content].tolist()))


def _terms(student: Student, example: Example, target: Target) -> list[int]:
    """The ids of its tokens, and a negative one for a class that is new."""
    is_new = student.target_counts.get(target.name, 0) < _LEAST_LESSONS
    return token_ids(example) + [-1 - target.index[0]] * is_new
