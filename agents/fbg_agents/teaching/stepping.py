"""An agent on a real env, with pauses at which to look at both."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.engine.players import Player
from fbg_agents.engine.policy import Policy
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import as_player, check_fit, label_of
from fbg_agents.learned.scoring.model_player import ModelPlayer
from fbg_gym.arrays import Ints
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.errors import check_int
from fbg_gym.game import Game


def step_through(
    task: Task, agent: Any, seed: int, rounds: Collection[int]
) -> Iterator[tuple[int, Any, Any]]:
    """After each of ``rounds``: its number, the env, and the policy once it has chosen again.

    It is run ``seed`` of ``compare``. With no agent, the actions are random. If an answer ends the
    episode early, that step is the last to be given.
    """
    seed = check_int("seed", seed, 0)
    player = None if agent is None else as_player(agent)
    sparse = {"graph_in_obs": False} if player is None or player.is_told_graph else {}
    with task.make_env(render_mode="rgb_array", **sparse) as env:
        base: Any = env.unwrapped
        policy = None
        if player is not None:
            check_fit(label_of(agent), player, task.game)
            policy = _policy(task, player, env, seed)
        obs, _ = env.reset(seed=seed)
        env.action_space.seed(seed + 1)
        for t in range(max(rounds) + 1):
            if policy is None:
                action = _random_action(base)
            elif isinstance(policy, Policy):
                action = policy.predict(obs, graph=base.disclosed_graph)[0]
            else:
                action = policy.predict(obs, episode_start=t == 0, deterministic=False)[0]
            if t in rounds:
                yield t, base, policy
            if t < max(rounds):
                obs, _, over, *_ = env.step(action)
                if over and t + 1 < task.game.horizon:
                    yield t + 1, base, policy
                    return


def _policy(task: Task, player: Player, env: gym.Env[Any, Any], seed: int) -> Any:
    """A model may see the env through wrappers of its own, so it is scored first, and replayed."""
    if isinstance(player, ModelPlayer) and isinstance(task.game, Game) and not task.takes_answers:
        (run,) = player.play(
            dataclasses.replace(task, metrics=("actions",)), [seed], lambda _: None
        )
        return _Replay(run.metrics["actions"])
    return player.policy(env, task.game, seed)


class _Replay:
    """Plays the arms of a run, whatever it observes."""

    def __init__(self, arms: Ints) -> None:
        self._arms = iter(arms.tolist())

    def predict(self, observation: Any, **ignored: Any) -> tuple[int | None, None]:
        return next(self._arms, None), None


def _random_action(env: gym.Env[Any, Any]) -> Any:
    masks = getattr(env, "action_masks", None)
    if isinstance(env, FeedbackGraphEnv) and env.game.problem.takes_answers:
        return env.action_space.sample() % env.game.n_arms  # An arm, and never an answer.
    return env.action_space.sample(None if masks is None else masks().astype(np.int8))
