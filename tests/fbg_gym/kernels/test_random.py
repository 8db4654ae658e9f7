"""The counter-based samplers, against scipy's distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from fbg_gym.kernels import samplers as _samplers
from fbg_gym.kernels.jit import compiled
from fbg_gym.kernels.random import below, fold, unit
from fbg_gym.kernels.samplers import beta, betas, gamma, normal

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


@compiled
def single_betas(key, a, b, out):
    for i in range(len(out)):
        out[i] = beta(fold(key, i), a[i], b[i])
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
    widths = _samplers._WIDTHS
    areas = widths[1:-1] * np.diff(np.exp(-0.5 * widths[1:] ** 2))
    lowest = widths[0] * math.exp(-0.5 * widths[1] ** 2)
    np.testing.assert_allclose(areas, lowest, rtol=1e-8)


def test_normal_and_its_tail():
    draws = normals(1, np.empty(10 * N))
    assert_follows(draws, stats.norm())
    tail = np.abs(draws[np.abs(draws) > _samplers._TAIL])
    assert stats.kstest(tail, stats.truncnorm(_samplers._TAIL, np.inf).cdf).pvalue > LEVEL


@pytest.mark.parametrize("shape", [1.0, 1.5, 4.0, 50.0, 1e8])
def test_gamma(shape):
    assert_follows(gammas(2, shape, np.empty(N)), stats.gamma(shape))


@pytest.mark.parametrize("shape", [1.0, 2.0, 7.5, 300.0])
def test_the_quick_verdicts_agree_with_the_exact_chance_of_acceptance(shape):
    d, undecided = shape - 1 / 3, 0.0
    points = np.linspace(-14, 14, 561)
    for x, weight in zip(points, stats.norm.pdf(points) * 0.05, strict=True):
        v = (1 + x / math.sqrt(9 * d)) ** 3
        chance = math.exp(x * x / 2 + d - d * v + d * math.log(v)) if v > 0 else 0.0
        edge = min(int(1024 * chance), 1023)
        for cell in {0, 1023, *range(max(edge - 40, 0), min(edge + 40, 1024))}:
            _, accepted, rejected = _samplers._proposal(cell << 10, x, shape)
            assert not accepted or (cell + 1) / 1024 <= chance
            assert not rejected or cell / 1024 >= chance
            undecided += weight / 1024 * (not accepted and not rejected)
    assert undecided < 0.01


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 9), (2, 3), (700, 40), (0.5, 0.7), (0.3, 5)])
def test_beta(a, b):
    draws = single_betas(3, np.full(N, float(a)), np.full(N, float(b)), np.empty(N))
    assert_follows(draws, stats.beta(a, b))
    assert abs(stats.pearsonr(draws[1:], draws[:-1]).statistic) < 4 / math.sqrt(N)


@pytest.mark.parametrize("size", [1, 3, 10, 16, 127, 128, 129, 100_001])
@pytest.mark.parametrize("least", [1.0, 0.2])
def test_a_batch_equals_single_draws(size, least):
    a, b = np.random.default_rng(size).choice([least, 1.5, 2.0, 30.0, 1e7], (2, size))
    draws = np.empty(size)
    for key in range(1 + 2000 // size):
        betas(key, a, b, draws)
        assert np.array_equal(draws, single_betas(key, a, b, np.empty(size)))


def test_tiny_shapes_give_a_coin():
    draws = np.array([beta(fold(5, i), 1e-6, 3e-6) for i in range(4000)])
    assert np.all((draws >= 0) & (draws <= 1))
    assert stats.binomtest(int((draws > 0.5).sum()), len(draws), 0.25).pvalue > LEVEL


@pytest.mark.parametrize("shape", [math.nan, math.inf])
def test_a_broken_shape_does_not_hang(shape):
    assert math.isnan(gamma(fold(6, 0), shape))
