"""MDP agents in comparisons."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.core.agent import agent_rng
from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.task import Run, Task
from fbg_agents.mdp import engine
from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.mdp.optimistic import OptimisticVI
from fbg_agents.mdp.policy import MDPPolicy
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.mdp.game import MDPGame


class MDPPlayer(Player):
    """Plays a fresh copy of an :class:`MDPAgent` for each seed."""

    def __init__(self, agent: MDPAgent) -> None:
        self.agent, self.needs, self.about = agent, agent.needs, agent.about

    def refusal(self, game: Game | MDPGame) -> str | None:
        if not isinstance(game, MDPGame):
            return f"it plays the mdp setting, not the {game.facts.setting} one"
        unmet = self.needs.unmet(game.facts)
        if not unmet:
            return None
        hidden = self.needs.graph != "never" and game.reveal == "hidden"
        return f"it needs {' and '.join(unmet)}" + ", but reveal is 'hidden'" * hidden

    def notes(self, game: Game | MDPGame) -> list[str]:
        if isinstance(self.agent, OptimisticVI) and self.agent.scale < 1:
            return ["its guarantee is void here: it assumes a scale of at least 1"]
        return []

    def in_threads(self, task: Task) -> bool:
        return engine.is_compiled(self.agent)

    def fresh(self, game: MDPGame, seed: int) -> engine.Actor:
        """The agent as run ``seed`` starts it."""
        return engine.Actor(copy.deepcopy(self.agent), game.problem, agent_rng(seed))

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        game, runs = _checked(task.game), []
        for seed in seeds:
            marks, parts = task.checkpoints - 1, []
            for _, regret in engine.play(self.fresh(game, seed), game.run(seed)):
                parts.append(regret[marks[marks < len(regret)]])
                marks = marks[len(parts[-1]) :] - len(regret)
                tick(len(regret))
            runs.append(Run(np.concatenate(parts)))
        return runs

    def policy(self, env: Any, game: Game | MDPGame, seed: int | None) -> MDPPolicy:
        space = getattr(env, "single_observation_space", env.observation_space)
        if not isinstance(space, gym.spaces.Dict) or "next_states" not in space.spaces:
            raise InputError(
                "This agent reads each step's samples from the env's own dict. Make the env "
                "without a wrapper that flattens or filters the observation."
            )
        return MDPPolicy(copy.deepcopy(self.agent), _checked(game).problem, seed)


def _checked(game: object) -> MDPGame:
    assert isinstance(game, MDPGame)
    return game
