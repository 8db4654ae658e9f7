"""MDP agents in comparisons."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym

from fbg_agents.core.agent import agent_rng
from fbg_agents.engine.players import Player, Tick
from fbg_agents.engine.recorders import Recorder, report_of
from fbg_agents.engine.task import Run, Task
from fbg_agents.mdp import engine
from fbg_agents.mdp.agent import MDPAgent
from fbg_agents.mdp.policy import MDPPolicy
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.mdp.game import MDPGame


class MDPPlayer(Player):
    """Plays a fresh copy of an :class:`MDPAgent` for each seed."""

    def __init__(self, agent: MDPAgent) -> None:
        self.agent = agent
        self.needs = agent.needs
        self.about = agent.about
        self.more_is_better = getattr(agent, "more_is_better", ())

    def refusal(self, game: Game | MDPGame) -> str | None:
        if not isinstance(game, MDPGame):
            return f"it plays the mdp setting, not the {game.facts.setting} one"
        unmet = self.needs.unmet(game.facts)
        if not unmet:
            return None
        reason = f"it needs {' and '.join(unmet)}"
        if self.needs.graph != "never" and game.reveal == "hidden":
            reason += ", but reveal is 'hidden'"
        return reason

    def notes(self, game: Game | MDPGame) -> list[str]:
        unmet = self.agent.unmet_assumption(_checked(game))
        return [f"its guarantee is void here: it assumes {unmet}"] if unmet else []

    def in_threads(self, task: Task) -> bool:
        return engine.is_compiled(self.agent)

    def fresh(self, game: MDPGame, seed: int) -> engine.Actor:
        """The agent as run ``seed`` starts it."""
        return engine.Actor(copy.deepcopy(self.agent), game.problem, agent_rng(seed))

    def reports(self, task: Task) -> Mapping[str, Any]:
        game = _checked(task.game)
        actor = self.fresh(game, 0)
        next(engine.play(actor, game.run(0), [1]))
        return report_of(actor.agent, task.metrics)

    def play(self, task: Task, seeds: Sequence[int], tick: Tick) -> list[Run]:
        game, runs = _checked(task.game), []
        if "seconds" in task.metrics:  # Compiling is not counted.
            self.reports(task)
        for seed in seeds:
            run = game.run(seed)
            recorder = Recorder(task, seed, run)
            actor = self.fresh(game, seed)
            report = functools.partial(report_of, actor.agent, task.metrics)
            cuts = recorder.cuts or task.checkpoints[-1:].tolist()
            for actions, regret in engine.play(actor, run, cuts):
                recorder.add(actions, regret, report)
                tick(len(actions))
                if recorder.done:
                    break
            runs.append(recorder.finish(actor.agent.run_notes(), report))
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
