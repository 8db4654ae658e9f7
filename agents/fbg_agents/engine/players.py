"""Players: every kind of entry in a comparison, behind one interface."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.compiled import CompiledAgent
from fbg_agents.core.agent import About, Agent, agent_rng
from fbg_agents.core.needs import Needs
from fbg_agents.engine import fit, loop
from fbg_agents.engine.policy import Policy
from fbg_agents.engine.task import Run, Task
from fbg_gym.arrays import Ints
from fbg_gym.errors import InputError
from fbg_gym.game import Episode, Game
from fbg_gym.losses import Bernoulli

Tick = Callable[[int], None]
"""Told of each further number of rounds played. It raises if the work is to stop."""


class Player(ABC):
    """Something that can play seeds of a task. Its runs depend on nothing but task and seed."""

    needs: Needs = Needs()
    about: About = About()
    block: int = 1
    """The number of seeds that it likes to be given at once."""

    @abstractmethod
    def refusal(self, game: Game) -> str | None:
        """Why it cannot play ``game``, or None if it can."""

    def notes(self, game: Game) -> list[str]:
        """What a reader should know about all of its runs on ``game``."""
        return []

    def in_threads(self, task: Task) -> bool:
        """Whether it releases the GIL, so that threads suit it better than processes."""
        return False

    @abstractmethod
    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        """One run per seed."""

    @abstractmethod
    def policy(self, env: Any, game: Game, seed: int | None) -> Any:
        """An object with SB3's ``predict``, which replays run ``seed`` on ``env``."""


class AgentPlayer(Player):
    """Plays a fresh copy of an :class:`Agent` for each seed."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self.needs, self.about = agent, agent.needs, agent.about

    def refusal(self, game: Game) -> str | None:
        return fit.refusal(self.agent, game)

    def notes(self, game: Game) -> list[str]:
        void = fit.void_guarantee(self.agent, game)
        return [void] if void else []

    def in_threads(self, task: Task) -> bool:
        return loop.is_compiled(self.fresh(task.game, 0), task.game.run(0))

    def fresh(self, game: Game, seed: int) -> Agent:
        """The agent as run ``seed`` starts it."""
        agent = fit.suited(copy.deepcopy(self.agent), game.problem)
        agent.reset(game.problem, agent_rng(seed))
        return agent

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        # Setting up is faster if no run has flushed the processor's caches in between.
        game, runs = task.game, []
        size = 8 if isinstance(self.agent, CompiledAgent) and _is_light(game) else 1
        for i in range(0, len(seeds), size):
            starts = [(self.fresh(game, seed), game.run(seed)) for seed in seeds[i : i + size]]
            while starts:
                runs.append(self._run(*starts.pop(0), task.checkpoints, tick))
        return runs

    @staticmethod
    def _run(agent: Agent, episode: Episode, marks: Ints, tick: Tick) -> Run:
        curve, t, kept = np.empty(len(marks)), 0, 0
        for actions in loop.play(agent, episode):
            regret = episode.ledger.add(actions)
            reached = np.searchsorted(marks, t + len(actions), side="right")
            curve[kept:reached] = regret[marks[kept:reached] - t - 1]
            t, kept = t + len(actions), int(reached)
            tick(len(actions))
        return Run(curve, tuple(agent.run_notes()))

    def policy(self, env: Any, game: Game, seed: int | None) -> Policy:
        space = getattr(env, "single_observation_space", env.observation_space)
        if not isinstance(space, gym.spaces.Dict) or "observed" not in space.spaces:
            raise InputError(
                "This agent learns from each round's feedback, which a flat or 'stats' observation "
                "does not hold. Make the env with observation='round' and no flattening wrapper."
            )
        graph = None if game.reveal == "hidden" else game.graphs.constant
        return Policy(copy.deepcopy(self.agent), game.problem, graph, seed)


def _is_light(game: Game) -> bool:
    """Whether its episodes surely are small, and share nothing that a later one could change."""
    plain = type(game) is Game and type(game.losses) is Bernoulli
    return plain and game.graphs.constant is not None and game.n_arms <= 16
