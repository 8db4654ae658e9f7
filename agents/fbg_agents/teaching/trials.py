"""The small problems that an agent is checked on."""

import contextlib
import functools
from typing import NamedTuple

from fbg_agents.core.agent import Agent
from fbg_agents.engine import compatibility
from fbg_agents.engine.task import Task
from fbg_gym.envs.registry import env_ids
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.records import REVEALS, Reveal
from fbg_gym.setting import Setting

ROUNDS, MEANS = 200, (0.6, 0.3, 0.7, 0.45, 0.5, 0.55)
"""The horizon and the mean losses of a trial, unless a check has its own."""

GRAPHS = {
    "bandit": "a bandit",
    "cycle": "a cycle",
    "complete": "full information",
    "star": "a directed star",
    "total-order": "a total order",
    "erdos-renyi:p=0.3": "a new random graph each round",
    "loopless-clique": "a clique without self-loops",
}


class Trial(NamedTuple):
    """A kind of problem: a graph and a mode, or the env that a further setting names."""

    name: str
    env: str
    graph: str | None = None
    reveal: Reveal | None = None

    @property
    def graph_name(self) -> str:
        """Its name without the mode."""
        return self.name if self.graph is None else GRAPHS[self.graph]

    def game(
        self, horizon: int = ROUNDS, means: tuple[float, ...] = MEANS, losses: str = "bernoulli"
    ) -> Game:
        """The problem with i.i.d. losses of these means, unless its env has losses of its own."""
        return _game(self, horizon, means, losses)


def trials_for(agent: Agent) -> list[Trial]:
    """The trials that the agent accepts, with the modes that tell it least first."""
    trials = [
        Trial(f"{name}, reveal={reveal!r}", "informed", graph, reveal)
        for reveal in reversed(REVEALS)
        for graph, name in GRAPHS.items()
    ]
    for name in agent.settings:
        if name != Setting.name and (env := _trial_of(name)):
            trials.append(Trial(env, env))
    reasons = {trial: compatibility.refusal(agent, trial.game()) for trial in trials}
    if all(reasons.values()):
        raise InputError(
            f"{type(agent).__name__} refuses every problem that check_agent has, such as "
            f"{trials[-1].name}: {reasons[trials[-1]]}. Try it with fbg_agents.compare."
        )
    return [trial for trial, reason in reasons.items() if reason is None]


def few(trials: list[Trial]) -> list[Trial]:
    """The first trial of the first two graphs, and that of each further setting."""
    by_graph: dict[str, Trial] = {}
    for trial in trials:
        if trial.graph is not None:
            by_graph.setdefault(trial.graph, trial)
    return [*list(by_graph.values())[:2], *(trial for trial in trials if trial.graph is None)]


@functools.cache
def _trial_of(name: str) -> str | None:
    """The trial that the setting of this name asks for, found through any env that has it."""
    for env_id in env_ids():
        with contextlib.suppress(InputError, TypeError):  # Somebody's own env may need options.
            for setting in getattr(Task.create(env_id, {}).game, "settings", ()):
                if setting.name == name:
                    trial: str | None = setting.trial
                    return trial
    return None


@functools.lru_cache(maxsize=256)
def _game(trial: Trial, horizon: int, means: tuple[float, ...], losses: str) -> Game:
    given = {"n_arms": len(means), "losses": f"{losses}:{','.join(map(str, means))}"}
    if trial.graph is not None:
        given |= {"graph": trial.graph, "reveal": trial.reveal}
    try:
        return Task.create(trial.env, {"horizon": horizon, **given}).game
    except InputError:
        return Task.create(trial.env, {"horizon": horizon}).game
