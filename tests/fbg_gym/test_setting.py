"""A setting defined wholly outside the package: a forecast that names one arm each round."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fbg_agents
from fbg_agents.engine import loop
from fbg_agents.experiments.resolve_agents import as_player
from fbg_gym import InputError
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.extended import Extended, flags
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.regret import Ledger
from fbg_gym.records import Context, Feedback
from fbg_gym.setting import Drawing, Rounds, Rule, Setting
from support import by_engine, by_hand


class Rota(Setting):
    """Round t belongs to arm t mod K. It alone is awake; any other arm loses 1."""

    name, caveat = "rota", "it ignores the rota"

    def decode_context(self, observation):
        return {"awake": np.flatnonzero(observation["turn"])}

    def draw(self, problem, context, feedback):
        return Drawing(remark=("Next:", f"arm {context.awake[0]}") if context else ())


class Room(NamedTuple):
    k: int
    awake: np.ndarray
    arms: np.ndarray
    losses: np.ndarray


@kernel
def context_of(room, t):
    room.awake[0] = t % room.k
    return Context(t, None, room.awake)


@kernel
def feedback_of(room, t, arm):
    room.arms[0], room.losses[0] = arm, arm != t % room.k
    return Feedback(t, arm, room.arms, room.losses)


class Turns(Rule):
    def __init__(self, k, compiled):
        self.k, self.compiled = k, compiled

    def inform(self, context):
        context.awake = np.array([context.t % self.k], np.int32)

    def settle(self, feedback, loss):
        feedback.losses[:] = feedback.arm != feedback.t % self.k
        return feedback.losses[0]

    def has_rounds(self, fields):
        return self.compiled

    def rounds(self, fields, first, count):
        room = Room(self.k, np.zeros(1, np.int32), np.zeros(1, np.int32), np.zeros(1))
        return Rounds(context_of, feedback_of, room)


class Misses(Ledger):
    kind = "missed turns"

    def __init__(self, k):
        self.k = k
        self.t = 0
        self.total = 0.0

    def add(self, actions):
        turns = (self.t + 1 + np.arange(len(actions))) % self.k
        regret = self.total + np.cumsum(actions != turns)
        self.t = self.t + len(actions)
        self.total = regret[-1]
        return regret


class ShowsTurn(Extended):
    def fields(self, feedback):
        t = 1 if feedback is None else feedback.t + 1
        return {"turn": (np.arange(self.n_arms) == t % self.n_arms).astype(np.int8)}


class RotaEnv(FeedbackGraphEnv):
    default_graph = "bandit"
    default_arms = 4
    default_horizon = 200
    reveals = ("hidden",)

    def __init__(self, *, compiled=False, **options):
        self.compiled = compiled
        super().__init__(**options)

    def _make_game(self, parts, reveal, instance_seed):
        return super()._make_game(parts, reveal, instance_seed).extended(Rota(), self.join)

    def _make_observer(self, observation, with_graph):
        inner = super()._make_observer(observation, with_graph)
        return ShowsTurn(inner, {"turn": flags(inner.n_arms)})

    def join(self, episode, rng):
        episode.rules += (Turns(episode.game.n_arms, self.compiled),)
        episode.ledger = Misses(episode.game.n_arms)


@fbg_agents.jit
class Punctual(fbg_agents.Agent):
    settings = ("rota",)

    def choose(self, context):
        return context.awake[0]


@pytest.fixture(autouse=True, scope="module")
def registered():
    gym.register("Rota-v0", RotaEnv)
    yield
    del gym.registry["Rota-v0"]


@pytest.mark.parametrize("compiled", [False, True])
def test_it_plays_in_compare_and_from_observations(compiled):
    options = {"compiled": compiled}
    results = fbg_agents.compare(
        "Rota-v0", [Punctual, "ucb1"], seeds=3, workers=1, env_kwargs=options
    )
    assert results.regret_kind == "missed turns" and not results.final_regret("Punctual").any()
    assert any("ucb1" in note and "ignores the rota" in note for note in results.notes)
    env = gym.make("Rota-v0", **options)
    for agent in (Punctual, "ucb1"):
        assert by_hand(agent, env, 1) == by_engine(agent, env, 1)
    game = env.unwrapped.game
    assert loop.is_compiled(as_player(Punctual).fresh(game, 0), game.run(0)) == compiled


def test_switching_costs_stack_on_it_and_its_agent_plays_nowhere_else():
    assert by_engine(Punctual, gym.make("Rota-v0", switching_cost=0.5), 0)[1] == 100
    with pytest.raises(InputError, match="plays the rota setting, not the standard one"):
        fbg_agents.compare("hidden", [Punctual])


def test_it_is_an_env_and_renders():
    check_env(gym.make("Rota-v0").unwrapped, skip_render_check=True)
    frames = []
    for mode in ("ansi", "rgb_array"):
        env = gym.make("Rota-v0", render_mode=mode)
        env.reset(seed=0)
        env.step(1)
        frames.append(env.render())
    assert "Next: arm 2" in frames[0] and frames[1].std() > 0
