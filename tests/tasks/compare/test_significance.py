from fractions import Fraction
from itertools import product
from math import comb, exp

import numpy as np
import pytest
from pytest import approx

from saliency_ops.tasks.compare.significance import fisher, mcnemar, sign_flips, two_means


def sums(values):
    return len(values), float(np.sum(values)), float(np.sum(np.square(values)))


@pytest.mark.parametrize(("n0", "n1"), [(4, 4), (3, 11), (12, 1)])
def test_fisher_is_twice_the_smaller_tail_counted_in_whole_numbers(n0, n1):
    for k0, k1 in product(range(n0 + 1), range(n1 + 1)):
        ways = [comb(n1, k) * comb(n0, k0 + k1 - k) for k in range(k0 + k1 + 1)]
        tail = Fraction(min(sum(ways[: k1 + 1]), sum(ways[k1:])), sum(ways))
        assert fisher(k0, n0, k1, n1) == approx(float(min(1, 2 * tail)))


def test_fisher_on_millions_agrees_with_the_normal_curve():
    # The difference's standard error is sqrt(2 × 0.25 × 8 million) = 2,000 documents, so z is 1.96.
    assert fisher(3_998_040, 8_000_000, 4_001_960, 8_000_000) == approx(0.05, rel=0.01)
    assert fisher(0, 8_000_000, 4_000_000, 8_000_000) == 0


def test_mcnemar_is_a_fair_coin():
    assert [mcnemar(0, 0), mcnemar(3, 3), mcnemar(5, 0), mcnemar(1, 9)] == approx([1, 1, 2 / 32, 22 / 1024])


@pytest.mark.parametrize(("freedom", "t", "p"), [(4, 2.776, 0.05), (10, 4.587, 0.001), (120, 3.373, 0.001)])
def test_two_means_is_a_little_above_the_table_of_students_t(freedom, t, p):
    """The other sample is large and constant but for two values, so that Welch's test is the weaker."""
    small = np.arange(freedom + 1) - freedom / 2
    small = small / small.std(ddof=1) + t / (freedom + 1) ** 0.5
    assert p <= two_means(10**7, 0, 2, *sums(small)) <= 1.25 * p


@pytest.mark.parametrize(("k0", "k1"), [(5, 5), (8, 400), (40, 400), (200, 200)])
@pytest.mark.parametrize("shape", ["skewed", "rarely large"])
def test_two_means_keeps_its_level_on_lopsided_samples(k0, k1, shape):
    generator, size = np.random.default_rng(0), (10_000, k0 + k1)
    values = generator.beta(0.2, 4, size) if shape == "skewed" else generator.random(size) < 0.05
    values = values + generator.normal(0, 0.001, size)
    p_values = np.array([two_means(*sums(row[:k0]), *sums(row[k0:])) for row in values])
    assert (p_values <= 0.005).mean() <= 0.007  # three standard errors above 0.005


def test_rounding_is_no_evidence():
    assert two_means(*sums([0.1] * 1000), *sums([0.1 + 1e-15] * 3000)) > 0.99
    assert two_means(*sums([0, 0]), *sums([0, 0])) == sign_flips(0, 0, 0) == sign_flips(1e-15, 2, 1) == 1


def test_sign_flips_bounds_the_share_of_all_sign_patterns():
    before, after = np.arange(12.0), np.arange(12.0) + np.array([1, 2, 1, 3, 1, 1, 2, 1, -1, 1, 2, 1])
    signs = np.array(list(product([-1, 1], repeat=12)))
    bound = sign_flips(15, before @ before + after @ after, before @ after)
    assert (abs(signs @ (after - before)) >= 15).mean() <= bound == approx(2 * exp(-225 / 58))
