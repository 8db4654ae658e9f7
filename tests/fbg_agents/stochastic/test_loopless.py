"""The two algorithms for hidden graphs without self-loops."""

import math

import gymnasium as gym
import numpy as np
import pytest

import fbg_agents
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym.graphs import FeedbackGraph, invariants
from playing import actions, frequencies, plays, rounds, taught
from support import HIDDEN

# Arm 1 reveals nothing, and both other arms reveal it.
STRONG = FeedbackGraph([[1, 1, 0], [0, 0, 0], [0, 1, 1]], self_loops="as-given")
WEAK = FeedbackGraph([[1, 1, 1], [0, 0, 0], [0, 0, 0]], self_loops="as-given")


def sweep_length(graph, horizon=20_000):
    game = gym.make(HIDDEN, graph=graph, horizon=horizon).unwrapped.game
    agent = as_player("loopless-elimination:scale=1000").fresh(game, 0)
    list(loop.play(agent, game.run(0)))
    return horizon / agent.sweeps


@pytest.mark.parametrize(("arm", "expected"), [(1, [1 / 3] * 3), (2, [1 / 2, 1 / 4, 1 / 4])])
def test_a_sweep_by_hand(arm, expected):
    # Arm 1 samples nothing, not even itself. Arm 2 leaves only arm 0 without a sample.
    agent = taught("loopless-elimination", STRONG, [(arm, [0.5] * 3)])
    assert frequencies(agent, STRONG, 2) == pytest.approx(expected, abs=0.03)


def test_a_sweep_of_the_loopless_clique_takes_three_rounds():
    # One round samples all arms but one; each further round samples it with probability 1/2.
    assert sweep_length("loopless-clique:12") == pytest.approx(3, abs=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_a_sweep_averages_at_most_ten_alpha_ln_k_rounds(seed):
    rng = np.random.default_rng(seed)
    adjacency = rng.random((30, 30)) < 0.5
    loopless = rng.random(30) < 0.4
    adjacency[:, loopless] = True
    np.fill_diagonal(adjacency, ~loopless)
    graph = FeedbackGraph(adjacency, self_loops="as-given")
    alpha = invariants.independence_number(graph, time_limit=0).lower
    assert sweep_length(graph) <= 10 * alpha * math.log(30)


def test_phase_one_by_hand():
    # It takes ceil(32 ln(2 K T)) = 330 sweeps, and drops the arms more than 1/2 above the best.
    agent, sweeps = taught("loopless-elimination", STRONG, horizon=5000), 0
    for _ in rounds(agent, STRONG, np.tile([0.75, 0, 0.5], (5000, 1))):
        sweeps += agent.alpha_sample.done
        if agent.phase == 2:
            break
    assert (sweeps, agent.survivors.tolist()) == (330, [1, 2])


def test_elimination_settles_on_an_arm_that_never_reveals_itself():
    arms = actions("loopless-elimination", STRONG, np.tile([1, 0, 1], (5000, 1)))
    assert set(arms[3000:]) == {1}


@pytest.mark.parametrize("seed", range(3))
def test_explore_then_commit_by_hand(seed):
    # n = ceil((1000 / 3)^(2/3) ln(6000)^(1/3) / 2) = 50, and only arm 0 reveals anything.
    arms = actions("explore-then-commit", WEAK, np.tile([0.5, 0.75, 0.25], (1000, 1)), seed)
    last = np.flatnonzero(np.array(arms) == 0)
    assert len(last) == 50
    assert set(arms[last[-1] + 1 :]) == {2}


def test_explore_then_commit_explores_uniformly_and_commits_once():
    agent = taught("explore-then-commit", WEAK, [(0, [0.5] * 3)] * 49)
    assert frequencies(agent, WEAK, 50) == pytest.approx([1 / 3] * 3, abs=0.03)
    assert agent.run_notes() == ["never saw every arm 50 times, so it only explored"]
    counts = [plays("explore-then-commit", WEAK, [0.5] * 3, 1000, seed) for seed in range(12)]
    assert all(max(count) > 800 for count in counts)
    assert {int(np.argmax(count)) for count in counts} == {0, 1, 2}


def test_elimination_refuses_a_weakly_observable_arm_by_name():
    graph = FeedbackGraph(WEAK.to_numpy(), labels="abc", self_loops="as-given")
    with pytest.raises(ValueError, match=r"arm 'b' has no self-loop.*explore-then-commit"):
        fbg_agents.make("loopless-elimination", gym.make(HIDDEN, graph=graph))
