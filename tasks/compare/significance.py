"""Two-sided p-values from counts and sums. Where one is not exact, it errs towards finding nothing."""

import math

Z_95 = 1.959964  # standard errors on either side of a 95% interval
_ROUNDING = 1e-12  # of a sum of squares; what is left below it after a subtraction is not variance


def fisher(k0: int, n0: int, k1: int, n1: int) -> float:
    """Fisher's exact test of k0 in n0 against k1 in n1: twice the smaller tail."""
    from scipy.stats import fisher_exact  # the import takes a second, which most commands need not spend

    side = "greater" if k1 * n0 >= k0 * n1 else "less"
    return min(1.0, 2 * float(fisher_exact([[k1, n1 - k1], [k0, n0 - k0]], alternative=side).pvalue))


def mcnemar(gained: int, lost: int) -> float:
    """The exact test that a document is as likely to move into a class as out of it."""
    from scipy.stats import binom

    return min(1.0, 2 * float(binom.cdf(min(gained, lost), gained + lost, 0.5)))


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
    # A lower bound on Student's t as a normal z, squared.
    welch = (freedom - 0.5) * math.log1p(gap / separate / freedom)
    return math.erfc(math.sqrt(min(gap / pooled, welch) / 2))


def sign_flips(difference_sum: float, square_sum: float, product_sum: float) -> float:
    """Hoeffding's bound on a sum of paired differences, if each could as well have had the other sign.

    `square_sum` is over the values of both sides, and `product_sum` over the pairs.
    """
    spread = max(square_sum - 2 * product_sum, _ROUNDING * square_sum)
    return min(1.0, 2 * math.exp(-(difference_sum**2) / (2 * spread))) if spread > 0 else 1.0
