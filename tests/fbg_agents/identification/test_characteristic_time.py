"""The characteristic time, against published figures, closed forms and another solver."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from fbg_agents.identification.instances import INSTANCES
from fbg_agents.lower_bounds import c_star
from fbg_agents.theory import characteristic_time
from fbg_gym import InputError
from fbg_gym.graphs import ProbabilisticGraph, as_graph

PUBLISHED = {
    5: [128.01, 64.98, 121.93, 190.32],
    10: [648.00, 64.98, 190.95, 1005.09],
    15: [1568.00, 64.98, 252.86, 2453.15],
}


@pytest.mark.parametrize("k", PUBLISHED)
def test_the_published_times(k):
    found = [characteristic_time(*instance(k)) for instance in INSTANCES.values()]
    assert found == pytest.approx(PUBLISHED[k], abs=0.01)


def test_closed_forms():
    means, star = [0.9, 0.1, 0.3, 0.6], as_graph("star:4")
    assert characteristic_time(np.eye(2), [0, 0.5], sigma=2) == pytest.approx(8 * 4 / 0.25, 1e-5)
    for graph in (np.ones((4, 4)), star, "star"):
        assert characteristic_time(graph, means) == pytest.approx(4 / 0.2**2, 1e-5)
    halved = ProbabilisticGraph(star.to_numpy() / 2)
    assert characteristic_time(halved, means) == pytest.approx(8 / 0.2**2, 1e-5)
    assert characteristic_time(np.eye(3), [0, 1, 0]) == math.inf
    assert characteristic_time([[1]], [0]) == 0


@pytest.mark.parametrize("seed", range(10))
def test_it_agrees_with_slsqp(seed):
    rng, k = np.random.default_rng(seed), 6
    G = rng.random((k, k)) * (rng.random((k, k)) < 0.4) + 0.1 * np.eye(k)[rng.permutation(k)]
    G = G.clip(max=1)
    gaps = rng.uniform(0.2, 1, k - 1)

    def slack(x):
        w = x[:k] @ G
        return x[k] - (1 / w[1:] + 1 / w[0]) * 2 / gaps**2 / 100

    rules = [{"type": "eq", "fun": lambda x: x[:k].sum() - 1}, {"type": "ineq", "fun": slack}]
    start, bounds = [1 / k] * k + [50], [(1e-9, None)] * (k + 1)
    best = minimize(lambda x: x[k], start, bounds=bounds, constraints=rules, tol=1e-9)
    assert characteristic_time(G, [0, *gaps]) == pytest.approx(100 * best.fun, 1e-4)


@pytest.mark.parametrize(
    ("matrix", "means", "words"),
    [([[1, 0], [1, 0]], [0, 1], "reveal arm 1"), (np.eye(2), [0, 1, 2], "2 arms.*3 means")],
)
def test_bad_input(matrix, means, words):
    with pytest.raises(InputError, match=words):
        characteristic_time(matrix, means)


def test_named_means_are_matched_to_a_named_graph():
    star = nx.DiGraph([("hub", "a"), ("hub", "b")])
    means = pd.Series({"a": 0.5, "b": 0.75, "hub": 0.25})
    chances = (nx.to_pandas_adjacency(star) + np.eye(3)) / 2
    assert characteristic_time(star, means) == pytest.approx(4 / 0.25**2, 1e-5)
    halved = characteristic_time(chances.assign(a=[0, 0.5, 0]), means)
    assert halved == pytest.approx(8 * 2 / 0.25**2, 1e-5)  # Two arms that only see themselves.
    assert c_star(star, means) == 0  # The best arm reveals all, for nothing.
    with pytest.raises(InputError, match="Only in the graph: 'a'"):
        characteristic_time(star, means.rename({"a": "c"}))
