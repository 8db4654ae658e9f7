"""The covering programs, the constants made of them, and the wheel."""

import math
from collections import OrderedDict

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
import scipy.optimize
from scipy.sparse import csr_array
from scipy.special import rel_entr

import fbg_agents
from fbg_agents.core.bounds import Instance
from fbg_agents.lower_bounds import c_mu, c_star, d_star
from fbg_agents.ops import covering
from fbg_gym.graphs import FeedbackGraph, as_graph, invariants
from playing import FORK
from support import INFORMED

WHEEL = "FeedbackGraph-ReinforcedWheel-v0"
MEANS = np.array([0.5, 0.2, 0.7, 0.35])


@pytest.fixture
def solved(monkeypatch):
    """The programs that reach the solver, from an empty cache on."""
    calls, solve = [], scipy.optimize.linprog

    def counted(c, **program):
        calls.append((c.tobytes(), program["A_ub"].toarray().tobytes(), program["b_ub"].tobytes()))
        return solve(c, **program)

    monkeypatch.setattr(covering, "_solutions", OrderedDict())
    monkeypatch.setattr(scipy.optimize, "linprog", counted)
    return calls


@pytest.mark.parametrize(
    ("graph", "total"), [("bandit:7", 7), ("star:7", 1), ("complete:7", 1), ("cycle:7", 7 / 3)]
)
def test_the_exploration_program_on_known_graphs(graph, total):
    assert covering.exploration_weights(as_graph(graph).to_scipy()).sum() == pytest.approx(total)


@pytest.mark.parametrize("seed", range(10))
def test_exploration_is_feasible_and_within_the_domination_number(seed):
    rng = np.random.default_rng(seed)
    graph = FeedbackGraph(rng.random((9, 9)) < rng.uniform(0.1, 0.9))
    for z in (covering.exploration_weights(graph.to_scipy(), dealer) for dealer in (None, rng)):
        assert z.min() >= 0
        assert (z @ graph.to_numpy()).min() >= 1 - 1e-9
        assert z.sum() <= invariants.domination_number(graph, time_limit=0).upper + 1e-9
        assert z.sum() == pytest.approx(invariants.fractional_domination(graph).value)


def test_actions_may_reveal_other_things_than_actions_and_only_sometimes():
    reveals = csr_array([[1, 0.5, 0], [0, 0.25, 1]])
    assert covering.exploration_weights(reveals) == pytest.approx([1.5, 1])
    with pytest.raises(ValueError, match="Arm 1 must be observed"):
        covering.exploration_weights(csr_array([[1, 0]]))


def test_twins_take_turns_but_a_dearer_one_gets_nothing():
    reveals = as_graph("complete:3").to_scipy()
    rng = np.random.default_rng(0)
    cost = np.array([1.0, 2.0, 1.0])
    need = np.ones(3)
    dealt = {tuple(covering.cheapest_cover(reveals, cost, need, rng)) for _ in range(20)}
    assert dealt == {(1, 0, 0), (0, 0, 1)}
    assert covering.cheapest_cover(reveals, cost, need).tolist() == [0.5, 0, 0.5]


def test_one_program_serves_all_rounds_seeds_threads_and_both_policies(solved):
    agents = ["ucb-lp", "epsilon-greedy-lp"]
    for count, graph in enumerate(["cycle:7", "grid:9"], 1):
        fbg_agents.compare(INFORMED, agents, graph=graph, seeds=4, horizon=200, workers=2)
        fbg_agents.compare(INFORMED, agents, graph=graph, seeds=2, horizon=100, workers=1)
        assert len(solved) == count


def test_phased_lp_solves_no_program_twice(solved):
    problem = {"graph": "star:5", "losses": "bernoulli:0.5,0.5,0.5,0.45,0.5", "horizon": 1000}
    fbg_agents.compare(INFORMED, ["phased-lp-elimination"], seeds=4, workers=1, **problem)
    assert len(solved) == len(set(solved)) == 3  # Its three phases are alike in all seeds.


def test_the_cache_is_bounded(solved, monkeypatch):
    monkeypatch.setattr(covering, "_KEPT_NUMBERS", 3500)
    for k in range(2, 9):
        covering.exploration_weights(as_graph(f"star:{k}").to_scipy())
    assert len(covering._solutions) == 3


def test_on_a_bandit_the_constants_are_sums_over_the_arms():
    worse = np.delete(MEANS, 1)
    gaps, kl = worse - 0.2, rel_entr(worse, 0.2) + rel_entr(1 - worse, 0.8)
    assert c_mu("bandit:4", MEANS) == pytest.approx(np.sum(gaps / kl))
    assert c_mu("bandit:4", MEANS, sigma=3) == pytest.approx(np.sum(18 / gaps))
    assert c_star("bandit:4", MEANS) == pytest.approx(np.sum(1 / gaps))
    # The scales 1/2, 1/4 and 1/8 cost 4 x 2, 16 x 1.3 and 64 x 0.275.
    assert d_star("bandit:4", MEANS) == pytest.approx(20.8)


def test_the_constants_by_hand_on_a_directed_graph():
    # The best arm, 0, reveals arm 1 for nothing. Arm 2 must be played 1 / 0.25^2 times.
    assert c_star(FORK, [0.25, 0.375, 0.5]) == pytest.approx(4)
    assert c_mu(FORK, [0.25, 0.375, 0.5], sigma=0.5) == pytest.approx(2)
    assert d_star(FORK, [0.25, 0.375, 0.5]) == pytest.approx(64 * (0.125 + 0.25))


def test_exploration_is_free_if_optimal_arms_reveal_the_rest():
    assert c_mu(nx.path_graph(5), [0.6, 0.3, 0.9, 0.3, 0.5]) == 0
    assert c_star(nx.path_graph(5), [0.6, 0.3, 0.9, 0.3, 0.5]) == 0


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9, 1e-11])
def test_tiny_gaps_keep_their_digits(gap):
    means = [0.5, 0.5 + gap, 0.5 + 2 * gap, 0.9]
    assert c_star("bandit:4", means) == pytest.approx(1.5 / gap + 2.5, rel=1e-3)
    assert c_mu("bandit:4", means) == pytest.approx(0.75 / gap + 1.09, rel=1e-3)


def test_degenerate_instances():
    for constant in (c_mu, c_star, d_star):
        assert constant("bandit:1", [0.5]) == constant("bandit:2", [0.3, 0.1 + 0.2]) == 0
        blind = FeedbackGraph([[1, 0], [1, 0]], self_loops="as-given")
        assert constant(blind, [0.2, 0.5]) == math.inf
    assert c_mu("bandit:3", [0, 0.5, 1]) == 0  # One loss of 1 rules an arm out.
    assert c_mu("bandit:2", [0.5, 1]) == pytest.approx(0.5 / math.log(2))


@pytest.mark.parametrize(
    ("means", "options", "message"),
    [
        ([0.5], {}, "2 arms but there are 1 means"),
        ([0, 2], {}, "2"),
        ([0, 1], {"sigma": 0}, "sigma"),
    ],
)
def test_bad_instances_are_refused(means, options, message):
    with pytest.raises(ValueError, match=message):
        c_mu("bandit:2", means, **options)


@pytest.mark.parametrize("k", [4, 5, 16, 64, 256])
def test_the_constants_of_the_wheel(k):
    wheel = Instance(gym.make(WHEEL, n_arms=2 * k + 1).unwrapped.game)
    assert c_star(wheel.graph, wheel.means) == pytest.approx(2 * math.sqrt(k))
    assert d_star(wheel.graph, wheel.means) == pytest.approx(4 * (k + 1))


def test_the_shape_of_the_wheel():
    wheel = Instance(gym.make(WHEEL, n_arms=9).unwrapped.game)
    assert [wheel.graph.reveals(arm).tolist() for arm in (0, 7, 8)] == [
        [0, 1, 7, 8],
        [0, 6, 7],
        [0, 2, 4, 6, 8],
    ]
    assert wheel.gaps.tolist() == [1 / 8, 1 / 4] * 4 + [0]
    with pytest.raises(ValueError, match="must be odd, got 10"):
        gym.make(WHEEL, n_arms=10)
