"""Sets up a game for a person, in the terminal or on a page: its length, seed and rivals."""

import secrets
from collections.abc import Mapping
from typing import Any

from fbg_agents.engine.players import Player
from fbg_agents.engine.task import Task, check_seeds
from fbg_agents.experiments.defaults import default_agents
from fbg_agents.experiments.resolve_agents import as_player, as_players, check_fit
from fbg_gym.errors import InputError

DEFAULT_ROUNDS = 20


def first_seed(seed: int | None) -> int:
    """The seed that was given, or a new one."""
    return secrets.randbelow(10**6) if seed is None else check_seeds([seed])[0]


def short_game(env: Any, env_kwargs: Mapping[str, Any]) -> tuple[Task, int]:
    """The task, and the rounds to play of it. Data that fix the horizon are played in part."""
    given = {*env_kwargs, *getattr(getattr(env, "spec", None), "kwargs", ())}
    if given & {"horizon", "episodes"}:
        task = Task.create(env, env_kwargs)
        return task, task.game.horizon
    try:
        task = Task.create(env, {**env_kwargs, "horizon": DEFAULT_ROUNDS})
    except InputError:
        task = Task.create(env, env_kwargs)
    return task, min(task.game.horizon, DEFAULT_ROUNDS)


def usual_rivals(task: Task) -> list[str]:
    """The usual algorithms for the problem, and random play."""
    names = default_agents(task.env_id, task.env_kwargs)
    if "uniform" not in names and as_player("uniform").refusal(task.game) is None:
        names.append("uniform")
    return names


def rivals_for(task: Task, agents: Any) -> dict[str, Player]:
    """The players of ``agents``, or else the usual ones. One that cannot play is refused."""
    players = as_players(agents or usual_rivals(task))
    for label, player in players.items():
        check_fit(label, player, task.game)
    return players
