"""The counter-based samplers, against scipy's distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from fbg_gym import _random
from fbg_gym._jit import compiled
from fbg_gym._random import below, beta, betas, fold, gamma, normal, unit

N = 400_000
LEVEL = 1e-4


@compiled
def normals(key, out):
    for i in range(len(out)):
        out[i] = normal(fold(key, i))
    return out


@compiled
def gammas(key, shape, out):
    for i in range(len(out)):
        out[i] = gamma(fold(key, i), shape)
    return out


def assert_follows(draws, law):
    """Chi-square on bins of equal mass, refined towards both tails."""
    tail = np.geomspace(20 / len(draws), 0.005, 8)
    levels = np.concatenate([[0], tail, np.linspace(0.01, 0.99, 99), 1 - tail[::-1], [1]])
    counts = np.histogram(draws, law.ppf(levels))[0]
    assert stats.chisquare(counts, np.diff(levels) * len(draws)).pvalue > LEVEL


def test_fold_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [fold(1234567, n) for n in range(3)] == [value >> 1 for value in published]


def test_uniform_draws_stay_in_range():
    assert (unit(0), below(0, 7)) == (0.0, 0)
    assert unit(2**63 - 1) < 1.0
    assert below(2**63 - 1, 7) == 6


def test_the_ziggurat_ends_at_the_top_of_the_curve():
    widths = _random._WIDTHS
    areas = widths[1:-1] * np.diff(np.exp(-0.5 * widths[1:] ** 2))
    lowest = widths[0] * math.exp(-0.5 * widths[1] ** 2)
    np.testing.assert_allclose(areas, lowest, rtol=1e-8)


def test_normal_and_its_tail():
    draws = normals(1, np.empty(10 * N))
    assert_follows(draws, stats.norm())
    tail = np.abs(draws[np.abs(draws) > _random._TAIL])
    assert stats.kstest(tail, stats.truncnorm(_random._TAIL, np.inf).cdf).pvalue > LEVEL


@pytest.mark.parametrize("shape", [1.0, 1.5, 4.0, 50.0, 1e8])
def test_gamma(shape):
    assert_follows(gammas(2, shape, np.empty(N)), stats.gamma(shape))


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 9), (2, 3), (700, 40), (0.5, 0.7), (0.3, 5)])
def test_beta(a, b):
    draws = np.empty(N)
    betas(3, np.full(N, float(a)), np.full(N, float(b)), draws)
    assert_follows(draws, stats.beta(a, b))
    assert abs(stats.pearsonr(draws[1:], draws[:-1]).statistic) < 4 / math.sqrt(N)


def test_a_batch_equals_single_draws():
    a, b = np.random.default_rng(0).choice([0.2, 0.9, 1.0, 2.0, 30.0], (2, 3001))
    draws = np.empty(len(a))
    betas(4, a, b, draws)
    assert draws.tolist() == [beta(fold(4, i), a[i], b[i]) for i in range(len(a))]


def test_tiny_shapes_give_a_coin():
    draws = np.array([beta(fold(5, i), 1e-6, 3e-6) for i in range(4000)])
    assert np.all((draws >= 0) & (draws <= 1))
    assert stats.binomtest(int((draws > 0.5).sum()), len(draws), 0.25).pvalue > LEVEL


@pytest.mark.parametrize("shape", [math.nan, math.inf])
def test_a_broken_shape_does_not_hang(shape):
    assert math.isnan(gamma(fold(6, 0), shape))
