"""Thompson sampling for unbounded losses."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import fbg_agents
from fbg_agents import Context, Feedback, Problem
from fbg_agents.stochastic import GaussianTSN
from fbg_gym import InputError
from fbg_gym.losses import Normal, Oblivious
from support import HIDDEN, by_engine


def started(problem, **options):
    agent = GaussianTSN(**options)
    agent.reset(problem, np.random.default_rng(0))
    return agent


def test_it_plays_an_arm_with_the_posterior_chance_that_it_is_the_best():
    agent = started(Problem(n_arms=2, unit_losses=False, variance=4.0))
    agent.update(Feedback(1, 0, [0, 1], [-3.0, -1.5]))
    agent.update(Feedback(2, 0, [0], [-2.0]))
    chance = stats.norm.cdf((-1.5 + 2.5) / math.sqrt(4 / 2 + 4 / 1))
    arms = [agent.choose(Context(3)) for _ in range(4000)]
    assert arms.count(0) / 4000 == pytest.approx(chance, abs=0.03)


def test_the_gaussian_setting_weighs_each_observation_by_its_precision():
    sigma = np.array([[1.0, 2.0], [np.inf, 1.0]])
    agent = started(Problem(n_arms=2, unit_losses=False, setting="gaussian", sigma=sigma))
    agent.update(Feedback(1, 0, [0, 1], [0.0, 10.0]))
    agent.update(Feedback(2, 1, [1], [5.0]))
    low, high = agent.intervals(3)
    expected = stats.norm((10 / 4 + 5) / 1.25, 1 / math.sqrt(1.25)).interval(0.95)
    assert (low[1], high[1]) == pytest.approx(expected)


def test_shifting_and_scaling_the_losses_changes_no_action():
    means = np.array([0.0, 0.5, 1.0])
    envs = [
        gym.make(HIDDEN, graph="cycle:3", losses=losses, horizon=200)
        for losses in (Normal(means), Normal(8 * means - 64, sigma=8))
    ]
    first, second = (by_engine("gaussian-ts-n", env, 0)[0] for env in envs)
    assert first == second
    assert first.count(0) > 150


def test_an_unknown_deviation_is_noted_unless_it_is_given():
    losses = Oblivious(lambda t, rng: rng.standard_t(3, 2), bounded=False)
    agents = ["gaussian-ts-n", "gaussian-ts-n:sigma=2"]
    results = fbg_agents.compare(
        HIDDEN, agents, graph="bandit:2", losses=losses, seeds=1, workers=1
    )
    assert [note.split(": ")[0] for note in results.notes] == ["gaussian-ts-n"]


def test_the_gaussian_setting_refuses_a_sigma_that_it_would_ignore():
    with pytest.raises(InputError, match="gives each edge its sigma"):
        fbg_agents.compare("gaussian", ["gaussian-ts-n:sigma=2"])
