"""How often each side is right. Only a fall counts as drift."""

import math

from duckdb import DuckDBPyConnection

from saliency_ops import sql
from saliency_ops.tasks.compare.criteria import Criteria
from saliency_ops.tasks.compare.gains import Gains
from saliency_ops.tasks.compare.pairs import Pairs
from saliency_ops.tasks.compare.results import AccuracyChange
from saliency_ops.tasks.compare.sides import Sides
from saliency_ops.tasks.compare.significance import Z_95, fisher


def compare_accuracy(
    views: DuckDBPyConnection, sides: Sides, pairs: Pairs, criteria: Criteria
) -> AccuracyChange | None:
    """None unless both sides have labels. In the same corpus, one side's are enough."""
    if pairs.is_same_corpus:
        (row,) = sql.rows(views, "compare/paired_accuracy", run_ids=sides.run_ids)
    else:
        (row,) = sql.rows(views, "compare/accuracy", run_ids=sides.run_ids, baseline_ids=sides.baseline_ids)
    k0, n0, k1, n1 = row["baseline_right_count"], row["baseline_count"], row["right_count"], row["count"]
    if not (n0 and n1):
        return None
    change = k1 / n1 - k0 / n0
    if pairs.is_same_corpus:
        gains = Gains.of_flips(n1, row["fixed_count"], row["broken_count"])
        (low, high), variance = gains.interval(), gains.variance
    else:
        mean = (k0 / n0 + k1 / n1) / 2
        (low, high), variance = _interval(k0, n0, k1, n1), mean * (1 - mean)
    p_value = 1.0
    if change < 0 and -change >= criteria.min_effect * math.sqrt(variance):
        p_value = gains.p_of_loss() if pairs.is_same_corpus else fisher(k0, n0, k1, n1) / 2
    return AccuracyChange(
        baseline_accuracy=k0 / n0,
        accuracy=k1 / n1,
        baseline_labelled_count=n0,
        labelled_count=n1,
        change=change,
        ci_low=low,
        ci_high=high,
        fixed_count=row.get("fixed_count"),
        broken_count=row.get("broken_count"),
        p_value=p_value,
        has_fallen=p_value <= criteria.alpha,
    )


def _interval(k0: int, n0: int, k1: int, n1: int) -> tuple[float, float]:
    """Agresti and Caffo's, for the difference of two shares: each side gets one made-up hit and one miss."""
    before, after = (k0 + 1) / (n0 + 2), (k1 + 1) / (n1 + 2)
    margin = Z_95 * math.sqrt(before * (1 - before) / (n0 + 2) + after * (1 - after) / (n1 + 2))
    return max(after - before - margin, -1), min(after - before + margin, 1)
