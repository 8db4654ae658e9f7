"""Intervals and tests, against SciPy's plain forms and against counting."""

import numpy as np
import pytest
import scipy.stats

from fbg_agents.results.statistics import estimate, holm, paired_p_value
from fbg_agents.results.summary import summarise


@pytest.mark.parametrize("n", [5, 100])
def test_each_column_gets_scipys_bca_interval(n):
    values = np.random.default_rng(1).lognormal(size=(n, 3)) * [1, -1e6, 1e-6]
    found = estimate(values)
    for j in range(3):
        plain = scipy.stats.bootstrap((values[:, j],), np.mean, batch=1000, rng=0)
        ends = found.low[j], found.high[j]
        assert ends == pytest.approx(plain.confidence_interval, rel=0.02 if n == 5 else 1e-3)


def test_the_interval_follows_skew_and_stays_within_the_values():
    mean, low, high = estimate([0.0] * 19 + [200.0])
    assert 0 <= low < mean < high <= 200 and high - mean > mean - low


def test_rounding_error_does_not_move_the_interval():
    values = np.array([0.0] * 96 + [1.0] * 4)
    assert estimate(values * 0.7 + 0.1) == pytest.approx(np.multiply(estimate(values), 0.7) + 0.1)


def test_samples_that_a_bootstrap_cannot_use():
    mean, low, high = estimate([[0.1, 1, np.nan, 0], [0.1, 3, 1, 0]])
    np.testing.assert_array_equal(mean, [0.1, 2, np.nan, 0])
    np.testing.assert_array_equal([low, high], [[0.1, 1, np.nan, 0], [0.1, 3, np.nan, 0]])
    assert np.isnan(estimate([4.0])[1:]).all()


def test_very_many_seeds_give_the_normal_interval():
    values = np.random.default_rng(0).exponential(size=300_001)
    mean, low, high = estimate(values)
    assert (mean - low, high - mean) == pytest.approx([1.96 * scipy.stats.sem(values)] * 2, rel=0.1)


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_trials_get_the_exact_binomial_interval(hits):
    exact = scipy.stats.binomtest(hits, 20).proportion_ci()
    assert estimate(np.arange(20) < hits)[1:] == pytest.approx(exact)


def test_p_values():
    values = np.random.default_rng(2).normal(0.5, size=12)
    assert paired_p_value(values) == pytest.approx(scipy.stats.ttest_1samp(values, 0).pvalue)
    assert paired_p_value(np.zeros(9)) == 1
    assert paired_p_value(np.full(6, 0.1)) == pytest.approx(scipy.stats.binomtest(6, 6).pvalue)
    assert np.isnan(paired_p_value(np.ones(1)))


def test_holm_rejects_what_the_step_down_procedure_does():
    p = np.random.default_rng(3).random(8) ** 4
    for level in (0.001, 0.01, 0.05, 0.3, 0.9):
        rejected = set()
        for rank, i in enumerate(np.argsort(p)):
            if p[i] > level / (len(p) - rank):
                break
            rejected.add(i)
        assert set(np.flatnonzero(holm(p) <= level)) == rejected


def test_a_line_does_not_depend_on_the_others():
    samples = [np.array([1.0, 2, 9]), np.array([True, False, True]), np.arange(5.0), np.ones(3)]
    lines = summarise(samples)
    assert [line[:6] for line in lines] == [summarise([s])[0][:6] for s in samples]
    assert (lines[0].median, lines[0].worst, lines[1].worst) == (2, 9, 1)


def test_the_worst_run_is_the_least_where_more_is_better():
    lines = summarise([np.array([1.0, 2, 9])] * 2, more_is_better=[True, False])
    assert [line.worst for line in lines] == [1, 9]


@pytest.mark.parametrize("values", [[0.0] * 1000 + [1.0] * 1000, [0.0, 1.0] * 1500])
def test_the_order_of_many_seeds_does_not_decide_the_interval(values):
    mean, low, high = estimate(values)
    assert (mean - low, high - mean) == pytest.approx([1.96 * scipy.stats.sem(values)] * 2, rel=0.1)
