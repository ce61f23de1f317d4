"""How often each class is predicted."""

import math

from saliency_ops.tasks.compare.criteria import Criteria
from saliency_ops.tasks.compare.pairs import Pairs
from saliency_ops.tasks.compare.results import RateChange
from saliency_ops.tasks.compare.significance import fisher, mcnemar
from saliency_ops.tasks.compare.tallies import Counts


def compare_rates(before: Counts, after: Counts, pairs: Pairs, criteria: Criteria, families: int) -> list[RateChange]:
    n0, n1 = before.doc_count, after.doc_count
    targets = sorted({*before.predicted, *after.predicted})
    changes = []
    for target in targets if n0 and n1 else []:
        k0, k1 = before.predicted[target], after.predicted[target]
        mean, change, p_value = (k0 / n0 + k1 / n1) / 2, k1 / n1 - k0 / n0, 1.0
        moves = pairs.flips.get(target, (0, 0)) if pairs.is_same_corpus else None
        # The variance of whether a document is in the class. For the same corpus, of whether it moves in or out.
        variance = mean * (1 - mean) if moves is None else max(0, sum(moves) / n1 - change**2)
        if abs(change) >= criteria.min_effect * math.sqrt(variance):
            alone = fisher(k0, n0, k1, n1) if moves is None else mcnemar(*moves)
            p_value = min(1.0, alone * len(targets) * families)
        changes.append(RateChange(target, k0 / n0, k1 / n1, p_value, p_value <= criteria.alpha))
    return changes
