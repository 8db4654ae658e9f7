"""Exp3-WIX's own rates."""

import math

import gymnasium as gym
import numpy as np
import pytest

from driving import same, softmin
from fbg_agents import Feedback, theory
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym.records import Readings

WEIGHTS = np.array([[1, 0.5], [0, 1]])


def after_one_round(name):
    env = gym.make("FeedbackGraph-Noisy-v0", weights=WEIGHTS)
    agent = as_player(name).fresh(env.unwrapped.game, 0)
    readings = Readings(np.array([0, 1], np.int32), np.array([0.5, -0.25]))
    agent.update(Feedback(1, 0, [0], [0.5], readings=readings))
    return agent


def test_a_round_with_fixed_eta_and_gamma_by_hand():
    d = np.array([0.5, 0.5 * 0.25 + 0.5]) + 0.1
    estimates = np.array([0.5, 0.5 * -0.25]) / d
    same(after_one_round("exp3-wix:eta=0.3,gamma=0.1").probabilities, softmin(0.3 * estimates))


def test_the_papers_experiments_keep_the_adaptive_rate_and_drop_the_bias():
    agent = after_one_round("exp3-wix:gamma=0")
    d = np.array([0.5, 0.625])
    N = agent.problem.noise
    eta = math.sqrt(math.log(2) / (2 * (1 + N + N**2) * (2 + np.sum(0.5 / d))))
    same(agent.probabilities, softmin(eta * np.array([0.5, -0.125]) / d))


@pytest.mark.parametrize("option", ["eta=0.1", "gamma=0"])
def test_either_option_voids_the_bound(option):
    assert "its own eta and gamma" in theory.guarantee(f"exp3-wix:{option}", "noisy")
