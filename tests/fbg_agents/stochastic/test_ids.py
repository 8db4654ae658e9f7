"""Information-directed sampling."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog

from fbg_agents import Context
from fbg_agents.stochastic.ids import least_ratio, least_regret
from fbg_gym.graphs import FeedbackGraph, as_graph
from playing import CHAIN, FORK, frequencies, regret, taught


def distribution(mix, n_arms):
    i, j, q = mix
    return np.bincount([i, j], [q, 1 - q], n_arms)


def estimates(graph, history=(), samples=200_000, seed=0):
    agent = taught(f"ids-n:samples={samples}", graph, history, seed=seed)
    agent.choose(Context(1, graph))
    return SimpleNamespace(**vars(agent.posterior), g=agent.g)


def test_two_uniform_priors():
    state = estimates(as_graph("bandit:2"))
    assert state.a == pytest.approx([1 / 2] * 2, abs=0.005)
    assert state.d == pytest.approx([1 / 6] * 2, abs=0.003)
    assert state.h == pytest.approx([0.0566] * 2, abs=0.002)


def test_the_estimates_by_hand():
    def kl(p):
        return p * math.log(2 * p) + (1 - p) * math.log(2 - 2 * p)

    # The least of three uniform draws has mean 1/4, and the other two have mean 5/8.
    state, h = estimates(FORK), kl(1 / 4) / 3 + 2 * kl(5 / 8) / 3
    assert state.d == pytest.approx([1 / 4] * 3, abs=0.003)
    assert state.g == pytest.approx([2 * h, h, 2 * h], abs=0.003)


def test_the_mixes_by_hand():
    d, g = np.array([0.5, 0.1, 0.4]), np.array([1, 0.02, 0.1])
    q = 0.1 / 0.4 - 2 * 0.02 / 0.98
    assert distribution(least_ratio(d, g), 3) == pytest.approx([q, 1 - q, 0], abs=1e-12)
    assert distribution(least_regret(d, g, 0.51), 3) == pytest.approx([0.5, 0.5, 0], abs=1e-12)


def test_the_draws_follow_the_mixes():
    # Arm 0 reveals all, so g = (3h, h, h) with equal d. The program needs a.g = 5h/3, a third of
    # arm 0; it takes no more unless sampling noise makes d(0) the least, as it does 1 time in 3.
    star = as_graph("star:3")
    assert frequencies(taught("ids-n:samples=300", star), star, 1, 200).tolist() == [1, 0, 0]
    by_program = frequencies(taught("idsn-lp:samples=300", star), star, 1)
    assert by_program == pytest.approx([5 / 9, 2 / 9, 2 / 9], abs=0.03)


@pytest.mark.parametrize("seed", range(20))
def test_the_mixes_are_optimal_and_no_worse_than_thompson_sampling(seed):
    rng = np.random.default_rng(seed)
    graph = FeedbackGraph(rng.random((5, 5)) < 0.3)
    history = [(int(rng.integers(5)), rng.random(5)) for _ in range(12)]
    state = estimates(graph, history, 300, seed)
    a, d, g = state.a, state.d, state.g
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
    agent = taught(f"{name}:samples=50", CHAIN, [(0, [1, 0, 1]), (1, [1, 0, 1])] * 100)
    assert frequencies(agent, CHAIN, 201, 20).tolist() == [0, 1, 0]


def test_reading_the_graph_pays_on_a_star():
    """Another implementation gave 13 for TS-N and 5 for IDS-N, on a few runs with M = 1,000."""
    problem = {"graph": "star:8", "horizon": 400}
    blind = regret("ts-n", 40, **problem)
    assert blind == pytest.approx(13, abs=4)
    assert regret("ids-n:samples=100", 40, **problem) == pytest.approx(5, abs=3)
    assert regret("idsn-lp:samples=100", 40, **problem) < blind
