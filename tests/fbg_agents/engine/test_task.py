"""The game that is scored is the game that was given, whoever defined it."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from fbg_agents import compare
from fbg_agents.engine.task import Task
from fbg_gym import InputError
from fbg_gym.assemble import assemble
from fbg_gym.game import Game
from fbg_gym.wrappers import FlatObservation, RegretReward

HIDDEN = "FeedbackGraph-Hidden-v0"


def regrets(env, **options):
    return compare(env, "uniform", seeds=2, workers=1, **options).final_regret("uniform").tolist()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: gym.wrappers.StickyAction(env, 0.5),
        lambda env: gym.wrappers.ClipReward(env, -0.5),
        lambda env: gym.wrappers.DelayObservation(env, 2),
        lambda env: type("Altered", (FlatObservation,), {})(env),
    ],
)
def test_a_wrapper_that_may_change_the_game_is_refused_by_name(wrap):
    inner = wrap(gym.make(HIDDEN, horizon=20))
    for options in ({}, {"horizon": 10}):
        with pytest.raises(InputError, match=f"{type(inner).__name__}.*env.unwrapped"):
            regrets(gym.wrappers.RecordEpisodeStatistics(inner), **options)
    assert regrets(inner.unwrapped) == regrets(HIDDEN, horizon=20)


def test_wrappers_that_leave_the_game_alone_are_accepted():
    from stable_baselines3.common.monitor import Monitor

    class Logs(gym.Wrapper):
        passive = True

    env = gym.make(HIDDEN, horizon=20, max_episode_steps=20)
    assert regrets(Logs(Monitor(RegretReward(FlatObservation(env))))) == regrets(HIDDEN, horizon=20)


def test_a_time_limit_is_refused_however_it_is_given(monkeypatch):
    limited = EnvSpec("Limited-v0", gym.spec(HIDDEN).entry_point, max_episode_steps=7)
    monkeypatch.setitem(gym.registry, limited.id, limited)
    for env, options in [
        (gym.make(HIDDEN, max_episode_steps=7), {}),
        (HIDDEN, {"env_kwargs": {"max_episode_steps": 7}}),
        (limited.id, {}),
    ]:
        with pytest.raises(InputError, match="Use horizon=7"):
            regrets(env, **options)
    assert regrets(limited.id, horizon=7) == regrets(HIDDEN, horizon=7)


def test_an_env_keeps_the_data_that_it_was_made_with():
    table = np.tile([0.0, 1.0], (30, 1))
    env = gym.make(HIDDEN, losses=table)
    expected = regrets(HIDDEN, losses=table)
    table[:] = 0
    assert regrets(env) == expected != [0, 0]
    played = Task.create(env, {}).make_env(observation="stats")
    played.reset(seed=0)
    assert played.step(1)[1] == -1


class Outside(gym.Env):
    """It shares no class, id prefix or option with the package's envs."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, rounds=5):
        sizes = {"n_arms": 2, "horizon": rounds, "self_loops": "add"}
        self.game = Game(assemble("bandit", "bernoulli:0.2,0.7", **sizes), "hidden")


def test_any_registered_env_with_a_game_is_playable(monkeypatch):
    monkeypatch.setitem(gym.registry, "lab/Outside-v3", EnvSpec("lab/Outside-v3", Outside))
    expected = regrets(HIDDEN, losses="bernoulli:0.2,0.7", horizon=9)
    assert regrets("lab/Outside-v3", env_kwargs={"rounds": 9}) == expected
    assert regrets("json:lab/Outside-v3", env_kwargs={"rounds": 9}) == expected
    task = Task.create("lab/Outside-v3", {})
    monkeypatch.delitem(gym.registry, "lab/Outside-v3")  # As in a worker.
    assert task.make_env(render_mode=None).unwrapped.game is task.game
    with pytest.raises(InputError, match="CartPole-v1 is not a feedback-graph env"):
        regrets("CartPole-v1")
    with pytest.raises(InputError, match="no_such_module"):
        regrets("no_such_module:Outside-v0")


def test_an_unknown_option_is_named_without_the_values_of_the_rest():
    with pytest.raises(InputError, match="Did you mean 'horizon'") as caught:
        regrets(HIDDEN, losses=np.zeros((9, 2)), env_kwargs={"horison": 9})
    assert "array" not in str(caught.value)
