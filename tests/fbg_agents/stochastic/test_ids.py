"""Information-directed sampling."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats
from scipy.optimize import linprog

from fbg_agents import Context
from fbg_agents.ops import new_stream
from fbg_agents.stochastic.ids import least_ratio, least_regret
from fbg_agents.stochastic.information import Information
from fbg_gym.graphs import FeedbackGraph, as_graph
from playing import CHAIN, FORK, frequencies, regret, taught


def distribution(mix, n_arms):
    i, j, q = mix
    return np.bincount([i, j], [q, 1 - q], n_arms)


def estimates(graph, history=(), seed=0):
    agent = taught("ids-n", graph, history, seed=seed)
    agent.choose(Context(1, graph))
    return SimpleNamespace(**vars(agent.information), g=agent.g)


def test_two_uniform_priors():
    state = estimates(as_graph("bandit:2"))
    assert state.a == pytest.approx([1 / 2] * 2, abs=0.005)
    assert state.d == pytest.approx([1 / 6] * 2, abs=0.003)
    assert state.h == pytest.approx([0.0566] * 2, abs=0.002)


def test_the_estimates_by_hand():
    def kl(p):
        return p * math.log(2 * p) + (1 - p) * math.log(2 - 2 * p)

    # The least of three uniform draws has mean 1/4, and the other two have mean 5/8.
    state = estimates(FORK)
    h = kl(1 / 4) / 3 + 2 * kl(5 / 8) / 3
    assert state.d == pytest.approx([1 / 4] * 3, abs=0.003)
    assert state.g == pytest.approx([2 * h, h, 2 * h], abs=0.003)


def computed(posterior, alpha, beta):
    posterior.compute(np.float64(alpha), np.float64(beta), new_stream(np.random.default_rng(0)))
    return posterior


POSTERIORS = [
    ([1] * 30, [1] * 30),
    ([3, 1, 8, 2, 40], [5, 1, 9, 12, 50]),
    ([300_000, 1, 35, 3], [700_000, 1, 65, 9]),  # One far narrower than the rest.
    ([1, 1, 2], [1_000_000, 200_000, 900_000]),
    ([5000, 900, 40], [1, 2, 1]),
    ([0.5, 0.1, 2.5], [0.5, 3.1, 0.2]),
]


@pytest.mark.parametrize(("alpha", "beta"), POSTERIORS)
def test_quadrature_against_sampling(alpha, beta):
    theta = np.random.default_rng(0).beta(alpha, beta, (300_000, len(alpha)))
    is_best = theta == theta.min(axis=1, keepdims=True)
    a = is_best.mean(axis=0)
    e = theta.mean(axis=0)
    given_best = (is_best.T @ theta)[a > 0] / is_best.sum(axis=0)[a > 0, None]
    h = a[a > 0] @ (special.rel_entr(given_best, e) + special.rel_entr(1 - given_best, 1 - e))
    found = computed(Information(len(alpha)), alpha, beta)
    assert found.a == pytest.approx(a, abs=0.004)
    assert found.d == pytest.approx(e - theta.min(axis=1).mean(), rel=0.03)
    assert found.h == pytest.approx(h, rel=0.05, abs=0.007 * h.max())


@pytest.mark.parametrize(("alpha", "beta"), POSTERIORS[1:])
def test_quadrature_against_the_definitions_on_a_fine_grid(alpha, beta):
    alpha = np.float64(alpha)
    beta = np.float64(beta)
    k = len(alpha)
    z = 0.1 * np.sinh(np.linspace(-8, 8, 40_001)) + np.log(min(alpha / beta))
    x = special.expit(z)[:, None]
    y = special.expit(-z)[:, None]
    e = alpha / (alpha + beta)
    mass = np.gradient(z)[:, None] * np.exp(
        np.log(x) * alpha + np.log(y) * beta - special.betaln(alpha, beta)
    )
    above = special.betainc(beta, alpha, y)
    mean_above = e * special.betainc(beta, alpha + 1, y)
    a = np.zeros(k)
    joint = np.zeros((k, k))
    for i, v in np.ndindex(k, k):
        weights = mass[:, i] * np.delete(above, [i, v], axis=1).prod(axis=1)
        joint[i, v] = weights @ (x[:, 0] if i == v else mean_above[:, v])
        a[i] += weights.sum() * (i == v)
    c = joint / a[:, None]
    found = computed(Information(k), alpha, beta)
    h = a @ (special.rel_entr(c, e) + special.rel_entr(1 - c, 1 - e))
    for ours, exact in (found.a, a), (found.d, e - np.trace(joint)), (found.h, h):
        assert ours == pytest.approx(exact, rel=0.01, abs=1e-11)


@pytest.mark.parametrize(
    ("alpha", "beta"),
    [([300, 30], [700, 20]), ([1, 9], [500, 200]), ([30_000, 360], [70_000, 640])],
)
def test_quadrature_keeps_its_digits_for_an_arm_that_is_very_unlikely_to_be_best(alpha, beta):
    leader = stats.beta(alpha[0], beta[0])
    rival = stats.beta(alpha[1], beta[1])
    x = np.linspace(0, 1, 200_001)
    chance, regret = (np.mean(f(x) * leader.sf(x)) for f in (rival.pdf, rival.cdf))
    found = computed(Information(2), alpha, beta)
    assert chance < 1e-3
    assert (found.a[1], found.d[0]) == pytest.approx((chance, regret), rel=0.03, abs=0)


@pytest.mark.parametrize("name", ["ids-n", "idsn-lp"])
def test_quadrature_favours_none_among_equal_arms(name):
    graph = as_graph("cycle:5")
    assert frequencies(taught(name, graph), graph, 1) == pytest.approx([1 / 5] * 5, abs=0.03)


def test_the_mixes_by_hand():
    d = np.array([0.5, 0.1, 0.4])
    g = np.array([1, 0.02, 0.1])
    q = 0.1 / 0.4 - 2 * 0.02 / 0.98
    assert distribution(least_ratio(d, g), 3) == pytest.approx([q, 1 - q, 0], abs=1e-12)
    assert distribution(least_regret(d, g, 0.51), 3) == pytest.approx([0.5, 0.5, 0], abs=1e-12)


def test_the_draws_follow_the_mixes():
    # Arm 0 reveals all, so g = (3h, h, h) with equal d. The program needs a.g = 5h/3, a third of
    # arm 0; it takes no more unless the tie-break makes d(0) the least, as it does 1 time in 3.
    star = as_graph("star:3")
    assert frequencies(taught("ids-n", star), star, 1, 200).tolist() == [1, 0, 0]
    by_program = frequencies(taught("idsn-lp", star), star, 1)
    assert by_program == pytest.approx([5 / 9, 2 / 9, 2 / 9], abs=0.03)


@pytest.mark.parametrize("seed", range(20))
def test_the_mixes_are_optimal_and_no_worse_than_thompson_sampling(seed):
    rng = np.random.default_rng(seed)
    graph = FeedbackGraph(rng.random((5, 5)) < 0.3)
    history = [(int(rng.integers(5)), rng.random(5)) for _ in range(12)]
    state = estimates(graph, history, seed)
    a = state.a
    d = state.d
    g = state.g
    assert d == pytest.approx(state._e - np.trace(state._joint))
    rivals = np.vstack([a, np.eye(5), rng.dirichlet(np.full(5, 0.2), 5000)])
    p = distribution(least_ratio(d, g), 5)
    assert (p @ d) ** 2 / (p @ g) <= np.min((rivals @ d) ** 2 / (rivals @ g)) + 1e-12
    target = a @ g * (1 - 1e-9)
    p = distribution(least_regret(d, g, target), 5)
    assert p @ g >= target - 1e-12
    assert p @ d == pytest.approx(linprog(d, [-g], [-target], [np.ones(5)], [1]).fun)


@pytest.mark.parametrize("name", ["ids-n", "idsn-lp"])
def test_once_nothing_is_left_to_learn_it_plays_the_best_arm(name):
    agent = taught(name, CHAIN, [(0, [1, 0, 1]), (1, [1, 0, 1])] * 100)
    assert frequencies(agent, CHAIN, 201, 20).tolist() == [0, 1, 0]


def test_reading_the_graph_pays_on_a_star():
    """Another implementation gave 13 for TS-N and 5 for IDS-N, on a few runs with M = 1,000."""
    problem = {"graph": "star:8", "horizon": 400}
    blind = regret("ts-n", 40, **problem)
    assert blind == pytest.approx(13, abs=4)
    assert regret("ids-n", 40, **problem) == pytest.approx(5, abs=3)
    assert regret("idsn-lp", 40, **problem) < blind
