"""Our make_vec_env takes the arguments of SB3's, and trains on seeds that are never scored."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common import env_util
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from fbg_agents.learned import make_vec_env
from fbg_gym import InputError
from fbg_gym.losses import Bernoulli
from fbg_gym.wrappers import FlatObservation

HIDDEN = "FeedbackGraph-Hidden-v0"


def play(envs, rounds):
    envs.reset()
    rewards = [envs.step(np.full(envs.num_envs, t % 10))[1].tolist() for t in range(rounds)]
    envs.close()
    return rewards


@pytest.mark.parametrize("cls", [None, DummyVecEnv, SubprocVecEnv])
def test_it_gives_the_rewards_and_monitor_files_of_sb3s(cls, tmp_path):
    shared = {
        "env_kwargs": {"horizon": 4},
        "wrapper_class": FlatObservation,
        "monitor_kwargs": {"info_keywords": ("regret",)},
    }
    forked = {"start_method": "fork"} if cls is SubprocVecEnv else None
    ours = make_vec_env(
        HIDDEN, 2, 7, 3, tmp_path / "ours", vec_env_cls=cls, vec_env_kwargs=forked, **shared
    )
    theirs = env_util.make_vec_env(HIDDEN, 2, 2**31 + 7, 3, str(tmp_path / "theirs"), **shared)
    assert isinstance(ours, DummyVecEnv | SubprocVecEnv) == (cls is not None)
    assert ours.observation_space == theirs.observation_space
    assert play(ours, 9) == play(theirs, 9)
    names = sorted(path.name for path in (tmp_path / "ours").iterdir())
    assert names == ["3.monitor.csv", "4.monitor.csv"]
    logs = [load_results(str(tmp_path / side))[["r", "l", "regret"]] for side in ("ours", "theirs")]
    assert len(logs[0]) == 4
    assert sorted(logs[0].to_numpy().tolist()) == sorted(logs[1].to_numpy().tolist())


def test_it_takes_a_function_and_a_wrappers_options():
    envs = make_vec_env(
        lambda **options: gym.make(HIDDEN, **options),
        env_kwargs={"losses": np.ones((3, 10))},
        wrapper_class=gym.wrappers.ClipReward,
        wrapper_kwargs={"min_reward": -0.5},
    )
    assert play(envs, 2) == [[-0.5]] * 2


def test_an_option_given_twice_is_refused():
    with pytest.raises(InputError, match="horizon is given twice"):
        make_vec_env(HIDDEN, env_kwargs={"horizon": 3}, horizon=4)


@pytest.mark.parametrize("cls", [None, DummyVecEnv])
def test_sb3s_set_options_reach_each_env_for_one_episode(cls):
    envs = make_vec_env(HIDDEN, 2, losses=np.zeros((2, 10)), vec_env_cls=cls)
    envs.set_options([{"losses": np.ones((2, 10))}, {}])
    assert play(envs, 3) == [[-1, 0], [-1, 0], [0, 0]]


def test_a_ranked_mixture_takes_an_instance_function():
    def instance(rng):
        return {"losses": Bernoulli(rng.permutation([0.0, 1.0])), "graph": "complete:2"}

    envs = make_vec_env(["hidden-ranked", "informed-ranked"], 4, instance=instance, horizon=3)
    envs.reset()
    envs.step(np.zeros(4, int))
    assert envs.step(np.array([0, 0, 1, 1]))[1].tolist() == [0, 0, -1, -1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["noisy", "contextual"])
def test_further_settings_are_native_too(name):
    native = make_vec_env(name, 2, seed=0, horizon=3)
    single = make_vec_env(name, 2, seed=0, horizon=3, vec_env_cls=DummyVecEnv)
    assert not isinstance(native, DummyVecEnv)
    np.testing.assert_equal(dict(native.reset()), dict(single.reset()))
    for t in range(5):
        ours, theirs = (envs.step(np.array([t % 2, 1])) for envs in (native, single))
        np.testing.assert_equal([dict(ours[0]), *ours[1:3]], [dict(theirs[0]), *theirs[1:3]])
