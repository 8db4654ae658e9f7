"""``observation="stats"`` and the wrappers of single envs."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.stats import beta
from stable_baselines3.common.env_checker import check_env as check_sb3

from fbg_gym import InputError
from fbg_gym.losses import Bernoulli
from fbg_gym.wrappers import FlatObservation, RegretReward, vector

MODES = ["Informed", "Uninformed", "Hidden"]


def make(mode, **options):
    return gym.make(f"FeedbackGraph-{mode}-v0", **options)


def test_two_rounds_worked_by_hand():
    graph = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1]])
    table = np.array([[1, 0.5, 1], [0, 0.25, 0], [0, 0, 0], [0, 0, 0]])
    env = make("Informed", graph=graph, losses=table, observation="stats")
    env.reset(seed=0)
    env.step(0)
    obs = env.step(1)[0]
    posteriors = beta([2, 1.75, 1], [1, 2.25, 1])
    widths = [2**-0.5, 3**-0.5, 1]
    expected = [*posteriors.mean(), *posteriors.std(), *widths, 0.5, *graph.ravel()]
    np.testing.assert_allclose(obs, expected, rtol=1e-6)
    np.testing.assert_allclose(env.reset()[0][:10], [0.5] * 3 + [12**-0.5] * 3 + [1] * 3 + [0])


@pytest.mark.parametrize("mode", MODES)
def test_statistics_follow_from_the_round_observations(mode):
    envs = [make(mode, horizon=40, observation=kind) for kind in ("round", "stats")]
    for env in envs:
        env.reset(seed=3)
    total, count = np.zeros((2, 10))
    for arm in np.random.default_rng(0).integers(10, size=40):
        last, stats = (env.step(arm)[0] for env in envs)
        total = total + last["losses"]
        count = count + last["observed"]
        assert stats in envs[1].observation_space
        np.testing.assert_allclose(stats[20:30] ** -2 - 1, count, atol=1e-4)
        np.testing.assert_allclose(stats[:10] * (count + 2) - 1, total, atol=1e-4)
        assert stats[30] == last["progress"][0]
        np.testing.assert_array_equal(stats[31:], last.get("graph", []))


@pytest.mark.parametrize("mode", MODES)
def test_both_checkers_pass(mode):
    check_env(make(mode, observation="stats").unwrapped, skip_render_check=True)
    check_sb3(make(mode, observation="stats").unwrapped)


def test_an_unrevealed_loss_leaves_no_trace():
    seen = []
    for hidden_loss in (0.0, 1.0):
        table = np.array([[0.25, hidden_loss]] * 3)
        env = RegretReward(make("Hidden", graph="bandit", losses=table, observation="stats"))
        seen.append([env.reset(seed=0)[0], *(env.step(0)[0] for _ in range(3))])
    np.testing.assert_array_equal(*seen)


def test_a_pickled_env_keeps_its_statistics():
    env = RegretReward(make("Hidden", observation="stats"))
    env.reset(seed=0)
    for arm in range(10):
        env.step(arm)
    ours, copied = (one.step(3) for one in (pickle.loads(pickle.dumps(env)), env))
    np.testing.assert_array_equal(ours[0], copied[0])
    assert ours[1:] == copied[1:]


@pytest.mark.parametrize("mode", MODES)
def test_the_flat_observation_is_gymnasiums(mode):
    ours = FlatObservation(make(mode))
    theirs = gym.wrappers.FlattenObservation(make(mode))
    assert ours.observation_space == theirs.observation_space
    assert ours.observation_space != make(mode, observation="stats").observation_space
    np.testing.assert_array_equal(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    for arm in range(10):
        obs = ours.step(arm)[0]
        assert obs in ours.observation_space
        np.testing.assert_array_equal(obs, theirs.step(arm)[0])


def test_the_shaped_reward_is_minus_the_gap():
    env = RegretReward(make("Hidden", losses=Bernoulli([0.5, 0.2, 0.9]), horizon=3))
    for _ in range(2):
        env.reset()
        assert [env.step(arm)[1] for arm in range(3)] == pytest.approx([-0.3, 0, -0.7])


def test_shaped_rewards_sum_to_minus_the_regret_in_hindsight():
    env = RegretReward(make("Hidden", losses=np.array([[0, 1], [1, 0], [1, 0]])))
    env.reset()
    assert [env.step(0)[1] for _ in range(3)] == [0, 0, -1]


def test_a_wrapped_env_is_rebuilt_from_its_spec():
    env = gym.make(RegretReward(FlatObservation(make("Hidden"))).spec)
    assert (type(env), type(env.env)) == (RegretReward, FlatObservation)


def test_a_wrapper_on_the_wrong_kind_of_env_names_the_right_one():
    with pytest.raises(InputError, match=r"use fbg_gym\.wrappers\.vector\.RegretReward"):
        RegretReward(gym.make_vec("FeedbackGraph-Hidden-v0", 2))
    with pytest.raises(InputError, match=r"use fbg_gym\.wrappers\.FlatObservation"):
        vector.FlatObservation(make("Hidden"))
    with pytest.raises(InputError, match="needs a feedback-graph env"):
        RegretReward(gym.make("CartPole-v1"))
