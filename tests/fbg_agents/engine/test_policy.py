"""Agents behind predict()."""

from importlib.resources import files

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv

import fbg_agents
from fbg_gym import InputError
from support import HIDDEN, INFORMED, UNINFORMED, FollowTheLeader, by_engine, by_hand, rounds


def test_a_users_agent_replays_its_run():
    env = gym.make(HIDDEN, horizon=100)
    assert by_hand(FollowTheLeader, env, 3) == by_engine(FollowTheLeader, env, 3)


def test_a_randomised_agent_samples_even_when_told_to_be_deterministic():
    table = np.tile([[1, 0], [0, 1]], (500, 1)).astype(float)
    table[0, 0] = 0.5  # Now the leader loses every round.
    env = Monitor(gym.make(INFORMED, graph="complete", losses=table))
    reward, _ = evaluate_policy(fbg_agents.make("hedge", env, seed=0), env, 2, deterministic=True)
    assert reward > -560


@pytest.mark.slow
def test_evaluate_policy_through_subprocesses():
    venv = make_vec_env(
        f"fbg_gym:{HIDDEN}", 2, 0, env_kwargs={"horizon": 30}, vec_env_cls=SubprocVecEnv
    )
    try:
        policy = fbg_agents.make("ucb-n", venv, seed=0)
        rewards, _ = evaluate_policy(policy, venv, 2, return_episode_rewards=True)
    finally:
        venv.close()
    env = gym.make(HIDDEN, horizon=30)
    for seed, total in enumerate(rewards):
        actions, _ = by_hand("ucb-n", env, seed)
        assert total == sum(
            reward for _, _, reward, _ in rounds(env, seed, [None, *actions].__getitem__)
        )


def test_a_gymnasium_vector_env_across_an_autoreset():
    venv = gym.make_vec(UNINFORMED, 2, vectorization_mode="sync", horizon=20)
    policy = fbg_agents.make("exp3-set", venv, seed=4)
    obs, _ = venv.reset(seed=4)
    regrets = []
    for _ in range(41):
        obs, _, over, _, info = venv.step(policy.predict(obs)[0])
        regrets += [info["regret"].tolist()] if over.all() else []
    results = fbg_agents.compare(UNINFORMED, ["exp3-set"], seeds=[4, 5], horizon=20)
    assert regrets[0] == results.final_regret("exp3-set").tolist()
    assert len(regrets) == 2


@pytest.mark.parametrize("env_id", [INFORMED, UNINFORMED])
def test_without_the_graph_in_the_observation(env_id):
    fixed = gym.make(env_id, graph="star:5", horizon=50, graph_in_obs=False)
    assert "graph" not in fixed.observation_space.spaces
    assert by_hand("exp3-set", fixed, 0) == by_engine("exp3-set", fixed, 0)
    env = gym.make(env_id, horizon=50, graph_in_obs=False)
    with pytest.raises(ValueError, match="disclosed_graph"):
        by_hand("exp3-set", env, 0)
    policy = fbg_agents.make("exp3-set", env, seed=0)
    obs, _ = env.reset(seed=0)
    for action in by_engine("exp3-set", env, 0)[0]:
        assert policy.predict(obs, graph=env.unwrapped.disclosed_graph)[0] == action
        obs, *_ = env.step(action)


def test_the_same_observation_twice_is_learned_once_and_a_skipped_one_is_refused():
    env = gym.make(HIDDEN, horizon=30)
    policy = fbg_agents.make("ts-n", env, seed=0)
    obs, _ = env.reset(seed=0)
    for action in by_engine("ts-n", env, 0)[0][:20]:
        assert policy.predict(obs)[0] == policy.predict(obs)[0] == action
        obs, *_ = env.step(action)
    with pytest.raises(ValueError, match="every observation"):
        policy.predict(env.step(0)[0])


def test_make_takes_options_as_keywords():
    env = gym.make(INFORMED)
    assert fbg_agents.make("exp3-set", env, eta=0.25).agent.eta == 0.25


def test_a_models_file_takes_its_options_in_the_string_or_as_keywords():
    env = gym.make(HIDDEN)
    path = files("fbg_agents.learned") / "weights" / "ppo-hidden-v1.npz"
    written = by_hand(f"{path}:deterministic=true", env, 0)[0]
    policy = fbg_agents.make(str(path), env, seed=0, deterministic=True)
    obs, _ = env.reset(seed=0)
    for arm in written[:50]:
        assert policy.predict(obs)[0] == arm
        obs = env.step(arm)[0]


@pytest.mark.parametrize(
    ("key", "change", "words"),
    [
        ("next_states", lambda x: x + 10**6, "states are whole numbers"),
        ("next_states", lambda x: x - 100, "states are whole numbers"),
        ("next_states", lambda x: x + 0.5, "states are whole numbers"),
        ("losses", lambda x: x + 2, r"Losses lie in \[0, 1\]"),
        ("losses", lambda x: x * np.nan, "finite"),
        ("observed", lambda x: x * 0, "pair taken"),
        ("state", lambda x: x[:-1], "made for an MDP of 6 states"),
    ],
)
def test_an_mdp_policy_refuses_a_bad_observation(key, change, words):
    env = gym.make("FeedbackGraph-Inventory-v0")
    policy = fbg_agents.make("optimistic-vi", env, seed=0)
    obs = env.step(policy.predict(env.reset(seed=0)[0])[0])[0]
    with pytest.raises(InputError, match=words):
        policy.predict({**obs, key: change(obs[key])})
    assert policy.predict(obs)[0] in env.action_space


@pytest.mark.slow
def test_a_policy_replans_and_answers_as_in_the_engine():
    options = {"graph": "complete:3", "losses": "bernoulli:0.1,0.9,0.9"}
    env = gym.make("FeedbackGraph-Identification-v0", **options)
    actions, cost = by_hand("tas-fg", env, 1)
    assert (actions, cost) == by_engine("tas-fg", env, 1) and actions[-1] == 3 < len(actions)
