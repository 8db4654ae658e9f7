"""What Gymnasium's tools, and the libraries built on it, take for granted."""

import gymnasium as gym
import pytest

import fbg_gym
from fbg_gym.wrappers import RegretReward

HIDDEN = "FeedbackGraph-Hidden-v0"


@pytest.mark.parametrize("env_id", fbg_gym.env_ids())
def test_an_unknown_keyword_is_pythons_own_error_too(env_id):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frame_skip'") as caught:
        gym.make(env_id, frame_skip=4)
    assert isinstance(caught.value, fbg_gym.InputError)


@pytest.mark.parametrize("limit", [None, 2])
def test_regret_reward_pays_nothing_for_a_step_that_only_resets(limit):
    options = {"losses": "bernoulli:0.25,0.75", "horizon": 2 if limit is None else 9}
    env = RegretReward(gym.wrappers.Autoreset(gym.make(HIDDEN, max_episode_steps=limit, **options)))
    env.reset(seed=0)
    assert [env.step(1)[1] for _ in range(6)] == [-0.5, -0.5, 0] * 2


def test_a_native_vector_env_shows_its_seeds_and_generators():
    both = [gym.make_vec(HIDDEN, 3, mode) for mode in ("vector_entry_point", "sync")]
    assert len(set(both[0].np_random_seed)) == 3
    for envs in both:
        envs.reset(seed=5)
        envs.reset(seed=[None, 40, None])
        assert envs.np_random_seed == (5, 40, 7)
    native, plain = ([rng.random() for rng in envs.np_random] for envs in both)
    assert native == plain
