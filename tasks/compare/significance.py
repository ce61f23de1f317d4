"""Two-sided p-values from counts and sums. Where one is not exact, it errs towards finding nothing."""

import math
from collections.abc import Callable

_ROUNDING = 1e-12  # of a sum of squares; what is left below it after a subtraction is not variance


def fisher(k0: int, n0: int, k1: int, n1: int) -> float:
    """Fisher's exact test of k0 in n0 against k1 in n1: twice the smaller tail."""
    if k1 * n0 < k0 * n1:
        k0, n0, k1, n1 = k1, n1, k0, n0
    both = k0 + k1
    first = _log_choose(n0, k0) + _log_choose(n1, k1) - _log_choose(n0 + n1, both)
    return _twice_the_tail(first, k1, lambda k: (both - k) * (n1 - k) / ((k + 1) * (n0 - both + k + 1)))


def mcnemar(gained: int, lost: int) -> float:
    """The exact test that a document is as likely to move into a class as out of it."""
    moved, most = gained + lost, max(gained, lost)
    return _twice_the_tail(_log_choose(moved, most) - moved * math.log(2), most, lambda k: (moved - k) / (k + 1))


def two_means(k0: int, s0: float, q0: float, k1: int, s1: float, q1: float) -> float:
    """From each sample's size, sum and sum of squares.

    Shares are skewed. A few large ones in the smaller sample fool the pooled test, and their absence fools Welch's,
    so the weaker of the two counts.
    """
    if min(k0, k1) < 2:
        return 1.0
    gap, size, freedom = (s1 / k1 - s0 / k0) ** 2, k0 + k1, min(k0, k1) - 1
    least = _ROUNDING * (q0 + q1)
    if not least:
        return 1.0
    pooled = max(q0 + q1 - (s0 + s1) ** 2 / size, least) / (size - 1) * (1 / k0 + 1 / k1)
    separate = sum(max(q - s * s / k, least) / (k - 1) / k for k, s, q in ((k0, s0, q0), (k1, s1, q1)))
    welch = (freedom - 0.5) * math.log1p(
        gap / separate / freedom
    )  # a lower bound on Student's t as a normal z, squared
    return math.erfc(math.sqrt(min(gap / pooled, welch) / 2))


def sign_flips(difference_sum: float, square_sum: float, product_sum: float) -> float:
    """Hoeffding's bound on a sum of paired differences, if each could as well have had the other sign.

    `square_sum` is over the values of both sides, and `product_sum` over the pairs.
    """
    spread = max(square_sum - 2 * product_sum, _ROUNDING * square_sum)
    return min(1.0, 2 * math.exp(-(difference_sum**2) / (2 * spread))) if spread > 0 else 1.0


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _twice_the_tail(log_first: float, start: int, ratio: Callable[[int], float]) -> float:
    """`ratio(k)` is the probability of k + 1 over that of k."""
    total, term = 0.0, 1.0
    while term > 1e-12 * total:
        total, term, start = total + term, term * ratio(start), start + 1
    return min(1.0, 2 * total * math.exp(log_first))
