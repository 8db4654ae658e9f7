"""What every registered id must do. A new id is covered as soon as it is registered."""

import copy
import inspect
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as sb3_check_env
from stable_baselines3.common.env_util import make_vec_env

from fbg_gym.envs.registry import problem_ids
from support import rounds

pytestmark = pytest.mark.parametrize("env_id", problem_ids())
HORIZON = 40


def make(env_id, **options):
    return gym.make(env_id, horizon=HORIZON, **options)


def test_both_checkers_pass_without_a_warning(env_id):
    check_env(gym.make(env_id).unwrapped)
    sb3_check_env(gym.make(env_id).unwrapped)


def test_spaces_are_flat_boxes_and_hold_every_observation(env_id):
    env = make(env_id)
    assert all(
        isinstance(box, gym.spaces.Box) and len(box.shape) == 1
        for box in env.observation_space.values()
    )
    for _, obs, reward, _ in rounds(env, 0):
        assert obs in env.observation_space
        assert type(reward) is float


def test_the_episode_terminates_at_the_horizon_and_only_then_tells_regret(env_id):
    env = make(env_id)
    assert env.spec.max_episode_steps is None
    _, info = env.reset(seed=0)
    over, progress = False, []
    while not over:
        assert info == {}
        obs, _, over, truncated, info = env.step(0)
        assert truncated is False
        progress.append(obs["progress"][0])
    assert over is True
    assert progress[-1] == 1
    assert max(progress[:-1]) < 1
    assert type(info["regret"]) is float


def test_oracle_info_has_the_same_keys_throughout_and_ends_on_the_same_regret(env_id):
    env = make(env_id, oracle_info=True)
    _, first = env.reset(seed=0)
    infos = [info for *_, info in rounds(env, 0)]
    assert first["regret"] == 0
    assert all(info.keys() == first.keys() for info in infos)
    assert infos[-1]["regret"] == list(rounds(make(env_id), 0))[-1][3]["regret"]


def test_a_seed_fixes_whole_episodes_and_those_after_it(env_id):
    def two_episodes(seed):
        env = make(env_id)
        first = list(rounds(env, seed, lambda t: t % 2))
        return first, env.reset(), [env.step(t % 2) for t in range(HORIZON)]

    assert data_equivalence(two_episodes(3), two_episodes(3), exact=True)
    assert any(not data_equivalence(two_episodes(3), two_episodes(s)) for s in range(4, 12))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_resumes_mid_episode(env_id, clone):
    env = make(env_id)
    env.reset(seed=1)
    for t in range(HORIZON // 2):
        env.step(t % 2)
    twin = clone(env)
    for t in range(HORIZON // 2):
        assert data_equivalence(env.step(t % 2), twin.step(t % 2), exact=True)
    assert data_equivalence(env.reset(), twin.reset(), exact=True)


def test_bad_actions_are_refused_and_change_nothing(env_id):
    env = make(env_id).unwrapped
    untouched = make(env_id).unwrapped
    env.reset(seed=0)
    untouched.reset(seed=0)
    for action in (-1, env.action_space.n, 1.5, None, np.array([0, 1])):
        with pytest.raises(ValueError, match=f"0 to {env.action_space.n - 1}"):
            env.step(action)
    over = False
    while not over:
        step = env.step(np.array(1))
        assert data_equivalence(step, untouched.step(np.int64(1)), exact=True)
        over = step[2]
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step(0)


def test_spoiling_an_observation_does_not_reach_the_env(env_id):
    env = make(env_id)
    for (_, obs, *_), (_, expected, *_) in zip(
        rounds(env, 0), rounds(make(env_id), 0), strict=True
    ):
        assert data_equivalence(obs, expected, exact=True)
        for array in obs.values():
            array[:] = 1


def test_the_spec_survives_json(env_id):
    env = make(env_id)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(list(rounds(env, 0)), list(rounds(again, 0)), exact=True)


def test_make_vec_env_takes_the_id(env_id):
    venv = make_vec_env(env_id, 2, seed=0, env_kwargs={"horizon": HORIZON})
    venv.reset()
    _, rewards, dones, _ = venv.step(np.array([0, 1]))
    assert rewards.shape == (2,)
    assert not dones.any()


def test_a_misspelt_option_gets_a_near_match(env_id):
    with pytest.raises(ValueError, match=r"'horizn'.*'horizon'"):
        gym.make(env_id, horizn=5)


def test_the_class_has_a_docstring_of_its_own(env_id):
    kind = type(make(env_id).unwrapped)
    assert len(inspect.cleandoc(vars(kind)["__doc__"]).splitlines()) >= 3
