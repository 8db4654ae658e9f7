"""The instances behind the lower bounds."""

from itertools import combinations
from math import log, sqrt

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from driving import WEAK, game, regrets
from fbg_gym.errors import InputError
from fbg_gym.graphs import FeedbackGraph, invariants

INDEPENDENT, WEAKLY = "independent-set-lower-bound", "weak-lower-bound"


def worlds(problem, count=60):
    return np.unique([problem.run(seed).losses.means for seed in range(count)], axis=0)


@pytest.mark.parametrize(
    ("graph", "alpha"),
    [(None, 4), (nx.petersen_graph(), 4), ("cycle:7", 3), ("star:5", 4), ("karate", 20)],
)
def test_the_best_arm_hides_in_a_largest_independent_set(graph, alpha):
    problem = game(INDEPENDENT, graph=graph, horizon=900)
    means = worlds(problem, 300)
    matrix = problem.graphs.constant.to_numpy()
    members = np.flatnonzero(means[0] < 1)
    assert len(members) == len(means) == alpha
    assert not any(matrix[u, v] or matrix[v, u] for u, v in combinations(members, 2))
    assert np.allclose(means[:, members], 1 / 2 - np.eye(alpha) * sqrt(alpha / 900) / 8)
    assert np.all(np.delete(means, members, axis=1) == 1)


def test_a_clique_gets_two_good_arms_and_a_large_graph_a_note():
    assert worlds(game(INDEPENDENT, graph="complete:3", eps=0.25)).tolist() == [
        [0.25, 0.5, 1],
        [0.5, 0.25, 1],
    ]
    large = game(INDEPENDENT, graph="erdos-renyi:120,p=0.1,seed=0")
    assert "greedy independent set" in large.notes[0]


def test_the_small_weak_instance():
    problem = game(WEAKLY, horizon=1000)
    assert np.allclose(worlds(problem), [[1, 0.45, 0.5], [1, 0.55, 0.5]])
    losses = problem.run(0).losses
    rows = losses.rows(1, 4000)
    assert np.all(rows[:, [0, 2]] == [1, 0.5])
    assert set(rows[:, 1]) == {0, 1}
    assert rows[:, 1].mean() == pytest.approx(losses.means[1], abs=0.03)


@pytest.mark.parametrize(
    "graph",
    [WEAK, "revealing-action:30", "erdos-renyi:30,p=0.3,loops=false,seed=0", nx.cycle_graph(9)],
)
def test_no_good_arm_reveals_an_arm_in_doubt(graph):
    problem = game(WEAKLY, graph=graph)
    means = worlds(problem, 200)
    matrix = problem.graphs.constant.to_numpy()
    in_doubt = np.ptp(means, axis=0) > 0
    good = means[0] < 1
    weak = invariants.arms_by_observability(problem.graphs.constant)["weak"]
    assert good.sum() >= 2
    assert set(np.flatnonzero(in_doubt)) <= set(weak)
    assert not matrix[good][:, in_doubt].any()
    assert matrix[:, in_doubt].sum(axis=1).max() <= log(problem.n_arms)


@pytest.mark.parametrize("options", [{}, {"n_arms": 4}, {"graph": [[0, 1], [0, 0]]}])
def test_the_two_unobservable_worlds_look_the_same(options):
    env = gym.make("FeedbackGraph-Unobservable-v0", horizon=12, **options)
    seen, regret = {}, {}
    for seed in range(10):
        env.reset(seed=seed)
        world = env.unwrapped.episode.losses.means.sum()
        steps = [env.step(t * t % 5 % env.action_space.n) for t in range(12)]
        seen[world] = [{key: value.tolist() for key, value in step[0].items()} for step in steps]
        regret[world] = steps[-1][4]["regret"]
    one, other = seen.values()
    assert one == other
    assert sum(regret.values()) / 2 == 12 / 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "name", "exponent"),
    [(INDEPENDENT, "exp3-g", 1 / 2), (WEAKLY, "exp3-g", 2 / 3), ("unobservable", "uniform", 1)],
)
def test_regret_grows_with_the_exponent_of_the_class(env, name, exponent):
    short, long = (regrets(name, env, horizon=horizon).mean() for horizon in (1000, 30_000))
    assert log(long / short) / log(30) == pytest.approx(exponent, abs=0.06)


@pytest.mark.parametrize(
    ("env", "options", "reason"),
    [
        (INDEPENDENT, {"graph": "erdos-renyi:5"}, "changes between"),
        (INDEPENDENT, {"graph": "bandit:1"}, "at least 2 arms"),
        (INDEPENDENT, {"losses": "bernoulli"}, "sets losses= itself"),
        (INDEPENDENT, {"eps": 0.7}, "eps must be"),
        (INDEPENDENT, {"esp": 0.1}, "'eps'"),
        (WEAKLY, {"graph": "star:4"}, "is strongly observable"),
        (WEAKLY, {"graph": FeedbackGraph([[0]], self_loops="as-given")}, "at least 2 arms"),
        ("unobservable", {"graph": "star:4"}, "an arm that no arm reveals"),
    ],
)
def test_bad_options(env, options, reason):
    with pytest.raises(InputError, match=reason):
        game(env, **options)
