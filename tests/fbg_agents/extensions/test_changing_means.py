"""Discounted TS-N and sliding-window UCB-N."""

import math

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents.core.registry import build
from fbg_gym.errors import InputError
from fbg_gym.graphs import as_graph
from playing import CHAIN, actions, coins, taught
from support import HIDDEN


def test_discounting_by_hand():
    agent = taught("discounted-ts-n:gamma=0.5,a=2", CHAIN, [(0, [1, 0, 0]), (1, [0, 1, 0])])
    assert agent.alpha.tolist() == [2 + 0.5, 2 + 1, 2]  # Arm 0 fades although it went unseen.
    assert agent.beta.tolist() == [1, 1 + 0.5, 1 + 1]


@pytest.mark.parametrize("graph", ["bandit:4", "cycle:4,directed=true"])
def test_the_sliding_index_against_a_plain_transcription(graph):
    table, window = np.random.default_rng(0).random((150, 4), np.float32), 7
    arms = actions(f"sliding-ucb-n:window={window},c=0.3", graph, table)
    seen = as_graph(graph).to_numpy()[arms] == 1
    for t in range(1, 151):
        recent = slice(max(0, t - 1 - window), t - 1)
        losses = [table[recent, i][seen[recent, i]].astype(float) for i in range(4)]
        index = [
            x.mean() - math.sqrt(0.3 * math.log(min(t, window)) / len(x)) if len(x) else -math.inf
            for x in losses
        ]
        assert index[arms[t - 1]] <= min(index) + 1e-12


@pytest.mark.parametrize(
    ("name", "parent"),
    [("discounted-ts-n:gamma=1", "ts-n"), ("sliding-ucb-n:window=1000000000,c=2", "ucb-n")],
)
def test_without_forgetting_each_is_its_parent(name, parent):
    table = coins([0.5, 0.3, 0.6, 0.45, 0.8], 500)
    assert actions(name, "cycle:5", table) == actions(parent, "cycle:5", table)


def test_the_defaults_come_from_the_horizon():
    assert taught("discounted-ts-n", CHAIN, horizon=10_000).discount == 1 - 1 / 400
    assert taught("sliding-ucb-n", CHAIN, horizon=10_000).tau == 607
    assert taught("sliding-ucb-n", CHAIN, horizon=1).tau == 1
    assert taught("sliding-ucb-n:window=9", CHAIN, horizon=None).tau == 9
    for name in ("discounted-ts-n", "sliding-ucb-n"):
        with pytest.raises(InputError, match="needs the horizon"):
            taught(name, CHAIN, horizon=None)


@pytest.mark.parametrize(
    "name", ["discounted-ts-n:gamma=0", "sliding-ucb-n:window=0", "sliding-ucb-n:window=1e308"]
)
def test_a_bad_option_is_named(name):
    with pytest.raises(InputError, match=name.split(":")[1].split("=")[0] + " must be"):
        build(name)


def test_a_window_too_large_to_keep_is_refused_before_round_one():
    env = gym.make(HIDDEN, graph="bandit:1000", horizon=10**6)
    with pytest.raises(InputError, match=r"cannot play this problem: .*1,000,000,000 losses"):
        fbg_agents.make("sliding-ucb-n:window=1000000", env)
