"""KL-UCB, the MaxN rules, TS-U, epsilon-greedy-LP and the layered UCB-N."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

from fbg_agents import Context
from fbg_agents.stochastic.kl_ucb import lowest_mean
from fbg_gym.graphs import as_graph
from playing import CHAIN, FORK, actions, coins, frequencies, taught

MEANS = [0.5, 0.3, 0.6, 0.45, 0.8]


@pytest.mark.parametrize(("n", "t"), [(1, 2), (3, 10), (50, 1000)])
def test_the_kl_index_in_closed_form(n, t):
    radius = math.log(t) / n
    assert lowest_mean(1.0, radius) == pytest.approx(t ** (-1 / n), abs=1e-12)
    assert lowest_mean(0.0, radius) == 0
    half = (1 - math.sqrt(1 - t ** (-2 / n))) / 2  # kl(1/2, q) = -ln(4 q (1 - q)) / 2.
    assert lowest_mean(0.5, radius) == pytest.approx(half, abs=1e-12)


@pytest.mark.parametrize(("n", "arm", "index"), [(4, 0, (1 - (2 / 3) ** 0.5) / 2), (6, 1, 1 / 11)])
def test_kl_ucb_by_hand(n, arm, index):
    losses = [0.5, 1, 1]
    agent = taught("kl-ucb", CHAIN, [(0, losses)] * n + [(1, losses)] + [(2, losses)] * 3)
    assert agent.played.counts.tolist() == [n, 1, 3]  # Side observations are ignored.
    assert agent.choose(Context(n + 5)) == arm
    assert agent.indices(n + 5)[arm] == pytest.approx(index, abs=1e-12)


@pytest.mark.parametrize("c", [0, 3])
def test_kl_ucb_plays_the_least_index_although_it_skips_some(c):
    def index(m, radius):
        return brentq(lambda q: rel_entr(m, q) + rel_entr(1 - m, 1 - q) - radius, 1e-300, m)

    table = 0.1 + 0.8 * coins(MEANS, 200)
    arms = np.array(actions(f"kl-ucb:c={c}", "complete:5", table))
    assert sorted(arms[:5]) == [0, 1, 2, 3, 4]
    for t in range(6, 201):
        budget = math.log(t) + c * math.log(math.log(t))
        own = [table[: t - 1][arms[: t - 1] == v, v].astype(float) for v in range(5)]
        indices = [index(losses.mean(), budget / len(losses)) for losses in own]
        assert indices[arms[t - 1]] <= min(indices) + 1e-10


def test_kl_ucb_breaks_ties_between_equal_arms_at_random():
    agent = taught("kl-ucb", CHAIN, [(arm, [0.5] * 3) for arm in (0, 1, 2)] * 2)
    assert frequencies(agent, CHAIN, 7) == pytest.approx([1 / 3] * 3, abs=0.03)


# Afterwards n = (8, 8, 1) and m = (0, 1/4, 1/2).
HISTORY = [(0, [0, 0.25, 0.5])] * 8 + [(2, [0, 0.25, 0.5])]


def test_ucb_maxn_by_hand():
    # UCB-N's indices are -0.76, -0.51 and -1.65. Arm 2 is revealed by 1 and 2, of which 1 is lower.
    assert taught("ucb-n", CHAIN, HISTORY).choose(Context(10)) == 2
    assert taught("ucb-maxn", CHAIN, HISTORY).choose(Context(10, CHAIN)) == 1


def test_maxn_plays_an_unobserved_choice_itself_and_no_unobserved_revealer():
    assert taught("ucb-maxn", CHAIN, HISTORY[:8]).choose(Context(9, CHAIN)) == 2
    only_two = [(2, [0, 0, 0])] * 200  # Arm 1 reveals arm 2, but has no mean yet.
    assert frequencies(taught("ts-maxn", CHAIN, only_two), CHAIN, 201, 200)[2] > 0.9


def test_ts_maxn_by_hand():
    moves = set()
    for seed in range(300):
        j = taught("ts-n", CHAIN, HISTORY, seed=seed).choose(Context(10))
        moves.add((j, taught("ts-maxn", CHAIN, HISTORY, seed=seed).choose(Context(10, CHAIN))))
    assert moves == {(0, 0), (1, 0), (2, 1)}


@pytest.mark.parametrize(
    ("name", "graph", "same"),
    [
        ("ucb-maxn", "bandit:5", "ucb1"),
        ("ts-maxn", "bandit:5", "ts"),
        ("ts-u:eps=0", "cycle:5,directed=true", "ts-n"),
    ],
)
def test_special_cases_play_the_same_actions(name, graph, same):
    table = coins(MEANS, 500)
    assert actions(name, graph, table) == actions(same, graph, table)


@pytest.mark.parametrize("name", ["ucb-maxn", "ts-maxn", "layered-ucb-n"])
def test_the_complete_graph_gives_follow_the_leader(name):
    table = np.random.default_rng(0).random((300, 5), np.float32)
    leaders = table.astype(float).cumsum(axis=0).argmin(axis=1)
    assert actions(name, "complete:5", table)[1:] == leaders[:-1].tolist()


@pytest.mark.parametrize(
    ("name", "horizon", "eps"),
    [("ts-u:eps=0.6", 1000, 0.6), ("ts-u", 9, 1 / 3), ("ts-u", None, 0.5)],
)
def test_ts_u_by_hand(name, horizon, eps):
    agent = taught(name, CHAIN, [(0, [0, 1, 1]), (1, [0, 1, 1])] * 30, horizon)
    assert agent.alpha.tolist() == [1, 61, 31]
    expected = [1 - 2 * eps / 3, eps / 3, eps / 3]
    assert frequencies(agent, CHAIN, 2) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("graph", "t", "expected"),
    [
        (FORK, 40, [0.5, 0, 0.5]),  # z = (1, 0, 1), so c Z / d^2 = 40.
        (FORK, 100, [0.2, 0.6, 0.2]),
        (as_graph("bandit:3"), 100, [0.2, 0.6, 0.2]),  # Uniform exploration at c K / (d^2 t).
        (as_graph("star:3"), 100, [0.2, 0.8, 0]),
    ],
)
def test_epsilon_greedy_lp_by_hand(graph, t, expected):
    history = [(arm, [0.5, 0.25, 1]) for arm in range(3)]
    agent = taught("epsilon-greedy-lp:d=0.5", graph, history)
    assert frequencies(agent, graph, t) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("option", "log"),
    [("", math.log(6e4)), (":delta=0.5", math.log(1200)), (":c=2", 4 * math.log(6e4))],
)
def test_layered_ucb_n_by_hand(option, log):
    agent = taught("layered-ucb-n" + option, CHAIN, HISTORY, horizon=100)
    assert agent.choose(Context(10)) == 2
    widths = np.sqrt([log / 16, log / 16, log / 2])
    assert agent.indices(10) == pytest.approx([0, 0.25, 0.5] - widths, abs=1e-12)
