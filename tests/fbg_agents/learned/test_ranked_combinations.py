"""The ranked ids together with mixtures, recipes, ``make`` and the options of other ids."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import DummyVecEnv

from fbg_agents import collect, compare, from_policy, from_sb3, make
from fbg_agents.learned import make_vec_env, recipe
from fbg_gym import InputError
from fbg_gym.losses import Adaptive
from fbg_gym.wrappers import RankedArms, RegretReward

BASIC = "FeedbackGraph-Informed-v0"
RANKED = "FeedbackGraph-InformedRanked-v0"
SMALL = {"horizon": 10, "seeds": 3, "workers": 1}
BLIND = ("informed-ranked", {"graph_in_obs": False})


@pytest.mark.parametrize("vec_env_cls", [None, DummyVecEnv])
@pytest.mark.parametrize(
    ("mixture", "reads_graph"),
    [([BLIND, RANKED], True), ([RANKED, BLIND], True), ([BLIND, BLIND], False)],
)
def test_a_model_is_shown_the_graph_if_any_item_of_its_mixture_was(
    mixture, reads_graph, vec_env_cls
):
    model = A2C("MlpPolicy", make_vec_env(mixture, 2, vec_env_cls=vec_env_cls), seed=0)
    with torch.no_grad():
        model.policy.action_net.weight *= 300  # So that its actions follow the observation.
    agents = {"inferred": model}
    for flag in True, False:
        agents[str(flag)] = from_sb3(model, wrappers=[_ranking(flag)])
    results = compare(BASIC, agents, graph="star:6", **SMALL)
    inferred = results.final_regret("inferred")
    assert np.array_equal(inferred, results.final_regret(str(reads_graph)))
    assert not np.array_equal(inferred, results.final_regret(str(not reads_graph)))


def _ranking(reads_graph):
    return lambda env: RankedArms(env, reads_graph=reads_graph)


@pytest.mark.parametrize(
    ("name", "problem", "wrappers"),
    [
        ("mixture", ["meta-hidden", ("meta-star", {"n_arms": 20})], []),
        ("mixture", ["meta-hidden", "meta-star"], [RankedArms]),
        ("ranked", ("hidden", {"n_arms": 4}), []),
    ],
)
def test_a_ranked_recipe_ranks_other_ids_however_they_are_given(name, problem, wrappers):
    envs = recipe(name).make_env(problem, n_envs=2, wrappers=wrappers)
    assert envs.observation_space == gym.make(RANKED).observation_space
    assert all(envs.env_is_wrapped(RegretReward))


@pytest.mark.parametrize("make_env", [gym.make, gym.make_vec])
def test_make_never_takes_slots_for_arms_or_arms_for_slots(make_env):
    def first(observations):
        return np.zeros(len(observations), int)

    slots = from_policy(first, observation="ranked")
    arms = from_policy(first, observation="stats")
    with pytest.raises(InputError, match=RANKED):
        make(slots, make_env(BASIC, observation="stats"))
    with pytest.raises(InputError, match="env is ranked"):
        make(arms, make_env(RANKED))
    for agent, env in (slots, make_env(RANKED)), (arms, make_env(BASIC, observation="stats")):
        assert make(agent, env).predict(env.reset(seed=0)[0])[0] == 0


def test_the_ranked_observation_can_be_named_only_on_a_ranked_id():
    with pytest.raises(InputError, match="HiddenRanked"):
        gym.make(BASIC, observation="ranked")
    env = gym.make(RANKED, observation="ranked", horizon=5)
    assert np.array_equal(env.reset(seed=0)[0], gym.make(RANKED, horizon=5).reset(seed=0)[0])
    assert gym.make_vec(RANKED, 2, observation="ranked").reset(seed=0)[0].shape == (2, 63)
    assert collect(env, "ts-n", 2)["observations"].shape == (2, 5, 63)
    assert compare(env, ["ppo-hidden"], seeds=2, workers=1).seeds == (0, 1)


def test_reset_refuses_slots():
    with pytest.raises(InputError, match="cannot set 'slots'"):
        gym.make(RANKED).reset(options={"slots": 4})


def test_means_beside_a_loss_function_are_sent_to_that_function():
    losses = Adaptive(lambda t, actions, rng: [0, 1])
    with pytest.raises(InputError, match=r"Adaptive\(function, means=means\)"):
        compare(BASIC, ["ts-n"], losses=losses, means=[0.2, 0.5])


def test_a_list_of_training_runs_is_sent_to_bench():
    with pytest.raises(InputError, match="only bench"):
        compare(BASIC, {"runs": ["ts-n", "ts-n"]})


def test_bounds_in_a_plot_are_not_a_flag():
    with pytest.raises(InputError, match=r"theory\.bounds"):
        compare(BASIC, ["ts-n"], **SMALL).plot(bounds=True)
