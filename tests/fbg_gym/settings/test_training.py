"""Every setting trains under stable-baselines3, in both kinds of observation."""

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env

import fbg_agents
from fbg_gym.envs.registry import ENTRY_POINTS
from support import rounds

TINY = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0, "device": "cpu"}


@pytest.mark.parametrize("name", [n for n, path in ENTRY_POINTS.items() if ".settings." in path])
@pytest.mark.parametrize(
    ("observation", "policy"), [("round", "MultiInputPolicy"), ("stats", "MlpPolicy")]
)
@pytest.mark.slow
def test_ppo_trains_and_joins_a_comparison(name, observation, policy):
    env = gym.make(f"FeedbackGraph-{name}-v0", horizon=12, observation=observation)
    check_env(env.unwrapped)
    assert all(obs in env.observation_space for _, obs, *_ in rounds(env, 0))
    model = PPO(policy, env, **TINY).learn(32)
    results = fbg_agents.compare(env, {"ppo": model}, seeds=2, workers=1)
    assert results.regret_kind == env.unwrapped.episode.ledger.kind
    assert (results.final_regret("ppo") > 0).all()


def test_maskable_ppo_never_plays_a_sleeper():
    options = {"losses": "bernoulli:0,0,0,0", "awake": 0.3, "horizon": 12}
    env = gym.make("FeedbackGraph-Sleeping-v0", **options)
    model = MaskablePPO("MultiInputPolicy", env, **TINY).learn(64)
    assert [episode["r"] for episode in model.ep_info_buffer] == [0] * 5
    assert not fbg_agents.compare(env, {"ppo": model}, seeds=4, workers=1).regret.any()
