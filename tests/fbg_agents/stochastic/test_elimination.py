"""UCB-LP, independent-set elimination and phased LP elimination."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from fbg_gym.graphs import FeedbackGraph
from playing import FORK, actions, coins, one_good_leaf, plays, regret, rounds, taught

MEANS = [0.5, 0.1, 0.95, 0.3, 0.7]


def test_ucb_lp_by_hand():
    # Z = 2 and N = 14, 45, 133. Phases 0 and 1 play arms 0 and 2, and then arm 0 leaves, as
    # 0.75 - 0.248 > 0.175. In phase 2, Z > 2 |B| D = 1, so arms 1 and 2 are played 88 times each.
    # Then arm 2 leaves, as 0.25 - 0.125 > 0.108.
    table = np.tile([0.75, 0, 0.25], (1000, 1))
    arms = actions("ucb-lp", FORK, table)
    assert Counter(arms[:90]) == {0: 45, 2: 45}
    assert Counter(arms[90:266]) == {1: 88, 2: 88}
    assert set(arms[266:]) == {1}


def test_ucb_lp_plays_an_eliminated_hub_while_that_pays():
    # The hub leaves after phase 0. Z = 1 <= 2 |B| D holds up to phase 2, which ends at N = 133.
    assert plays("ucb-lp", "star:3", [1, 0, 0], 1000)[0] == 133


def test_ucb_lp_stops_playing_a_hub_that_reveals_no_survivor():
    assert plays("ucb-lp", FeedbackGraph(np.eye(3)), [1, 0, 0], 1000)[0] == 14


@pytest.mark.parametrize("horizon", [1, 2])
def test_ucb_lp_without_time_for_a_phase_is_greedy(horizon):
    assert max(plays("ucb-lp", "bandit:3", [0.5] * 3, horizon)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_after_a_phase_of_ucb_lp_every_survivor_has_its_observations(seed):
    graph = FeedbackGraph(np.random.default_rng(seed).random((8, 8)) < 0.25)
    agent, phase = taught("ucb-lp", graph, horizon=2000, seed=seed), 0
    for _, counts in rounds(agent, graph, coins(np.linspace(0.3, 0.7, 8), 2000, seed)):
        if agent.k > phase:
            assert counts[agent.survivors].min() >= 2 * math.log(2000 / 4**phase) * 4**phase
            phase += 1
    assert phase >= 3


def check_bandit_phases(arms, table, target, margin):
    """Check that phase k brings the survivors to ``target(k)`` plays each, round-robin, and then
    drops those more than ``margin(k)`` above the best. Returns the survivors."""
    alive = np.arange(table.shape[1])
    arms = np.array(arms)
    t = n = phase = 0
    while len(alive) > 1:
        for _ in range(target(phase) - n):
            assert sorted(arms[t : t + len(alive)]) == alive.tolist()
            t += len(alive)
        means = np.array([table[:t][arms[:t] == v, v].mean() for v in alive])
        alive = alive[means - means.min() <= margin(phase)]
        n = target(phase)
        phase = phase + 1
    assert set(arms[t:]) == set(alive)
    return alive.tolist()


def test_ucb_lp_on_a_bandit_is_improved_ucb():
    def target(k):
        return math.ceil(2 * math.log(20_000 / 4**k) * 4**k)

    def margin(k):
        return 2 * math.sqrt(math.log(20_000 / 4**k) / (2 * target(k)))

    table = coins(MEANS, 20_000)
    assert check_bandit_phases(actions("ucb-lp", "bandit:5", table), table, target, margin) == [1]


def test_independent_sets_on_a_bandit_give_successive_elimination():
    table = coins(MEANS, 8000)
    log = math.log(10 * 8000**2)
    arms = actions("independent-set-elimination", "bandit:5", table)
    left = check_bandit_phases(arms, table, lambda k: k + 1, lambda k: (2 * log / (k + 1)) ** 0.5)
    assert left == [1]


def test_phased_lp_on_a_bandit_is_phased_elimination():
    table = coins([0.5, 0.1, 0.95], 8000)
    log = math.log(6 * 8000**2)
    arms = actions("phased-lp-elimination", "bandit:3", table)
    left = check_bandit_phases(arms, table, lambda k: math.ceil(8 * log * 4**k), lambda k: 0.5**k)
    assert left == [1]


@pytest.mark.parametrize("seed", range(3))
def test_independent_set_elimination_by_hand(seed):
    # Only arm 2 reveals arm 2. With L = ln(6e6) it leaves once the widths of arms 0 and 2 sum to
    # less than 1: at n = (32, 32) if tested after each set, at (31, 32) or (32, 31) otherwise.
    name = "independent-set-elimination"
    assert plays(name, FORK, [0, 1, 1], 1000, seed)[2] == 32
    _, second, third = plays(name + ":least_observed=true", FORK, [0, 1, 1], 1000, seed)
    assert second <= 1
    assert third in (31, 32)


@pytest.mark.parametrize("directed", [False, True])
def test_each_set_reveals_all_survivors_and_is_independent_if_undirected(directed):
    network = nx.gnp_random_graph(10, 0.3, seed=1, directed=directed)
    graph = FeedbackGraph.from_networkx(network)
    agent = taught("independent-set-elimination", graph, horizon=1500)
    alive = set(range(10))
    chosen = []
    sizes = set()
    for arm, _ in rounds(agent, graph, coins(np.linspace(0, 1, 10), 1500)):
        chosen.append(arm)
        if agent.queue.size == 0:
            assert set(chosen) <= alive <= {v for u in chosen for v in graph.reveals(u)}
            assert len(set(chosen)) == len(chosen)
            assert directed or not network.subgraph(chosen).edges
            alive, chosen = set(agent.survivors), []
            sizes.add(len(alive))
    assert len(sizes) > 3


def test_the_least_observed_form_plays_hidden_graphs():
    name = "independent-set-elimination"
    problem = {"graph": "cycle:6", "losses": "bernoulli:gap=0.5", "horizon": 2000}
    least = name + ":least_observed=true"
    assert regret(least, 2, reveal="hidden", **problem) == regret(least, 2, **problem)
    with pytest.raises(ValueError, match="needs the graph before"):
        regret(name, 2, reveal="hidden", **problem)


def test_phased_lp_by_hand():
    # L = ln(6e8), so phases 1 to 3 want 162, 647 and 2,588 observations. Arms 0 and 2 supply those
    # of arm 1. Arm 0 leaves after phase 2, as 0.75 > 1/2, and arm 2 after phase 3.
    assert plays("phased-lp-elimination", FORK, [0.75, 0, 0.375], 10_000) == [647, 6765, 2588]


@pytest.mark.parametrize(("leaves", "hub_plays"), [(7, 1), (9, 4)])
def test_phased_lp_plays_an_eliminated_hub_if_that_is_cheaper(leaves, hub_plays):
    # The hub leaves after phase 2 at a price of 1. In phase 3 each leaf costs 1/8.
    log, losses = math.log(2 * (leaves + 1) * 3000**2), [1, 0] + [0.375] * (leaves - 1)
    counts = plays("phased-lp-elimination", f"star:{leaves + 1}", losses, 3000)
    assert counts[0] == math.ceil(32 * log * hub_plays)


@pytest.mark.parametrize("seed", range(3))
def test_phased_lp_keeps_the_best_arm_and_no_gap_above_three_eps(seed):
    graph = FeedbackGraph(np.random.default_rng(seed).random((8, 8)) < 0.6)
    gaps, finished = np.linspace(0, 0.9, 8), 0
    agent = taught("phased-lp-elimination", graph, horizon=6000, seed=seed)
    for _, counts in rounds(agent, graph, coins(0.05 + gaps, 6000, seed)):
        if agent.phase > finished + 1:
            finished = agent.phase - 1
            assert 0 in agent.survivors
            assert gaps[agent.survivors].max() <= 3 / 2**finished
            assert counts[agent.survivors].min() >= 2 * math.log(16 * 6000**2) * 4**finished
    assert finished >= 3


@pytest.mark.parametrize(("graph", "trial"), [("star", 207), ("complete", 191), ("bandit", 8580)])
def test_ucb_lp_lands_near_another_implementation(graph, trial):
    measured = regret("ucb-lp", 20, graph=graph, losses=one_good_leaf(50), horizon=100_000)
    assert measured == pytest.approx(trial, rel=0.2)


def test_phased_lp_lands_near_another_implementation():
    """It gave 3,300 on the star at T = 1e6. Regret stops growing once one arm is left."""
    graph = FeedbackGraph(np.arange(50)[:, None] == np.zeros(50))
    means = np.full(50, 0.6)
    means[2] = 0.4
    agent = taught("phased-lp-elimination", graph, horizon=1_000_000)
    arms = [arm for arm, _ in rounds(agent, graph, coins(means, 17_000))]
    assert agent.survivors.tolist() == [2]
    assert np.sum(means[arms] - 0.4) == pytest.approx(3300, rel=0.01)


def test_on_a_star_only_the_lp_policy_is_spared_the_cost_of_more_leaves():
    def growth(name):
        problem = {"graph": "star:directed=false", "horizon": 20_000}
        small, large = (regret(name, 8, losses=one_good_leaf(k), **problem) for k in (10, 40))
        return large / small

    assert growth("ucb-lp") < 1.5
    assert min(growth("ucb-n"), growth("layered-ucb-n"), growth("ts-n")) > 2
