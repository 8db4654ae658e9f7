"""Turns what users enter in a comparison into players."""

import inspect
import os
from collections.abc import Iterable, Mapping
from typing import Any

from fbg_agents.core import registry
from fbg_agents.core.agent import Agent
from fbg_agents.engine.players import AgentPlayer, Player
from fbg_agents.mdp.agent import MDPAgent
from fbg_gym.errors import InputError
from fbg_gym.game import Game
from fbg_gym.strings import call


def as_player(entry: Any) -> Player:
    """Convert a name, an agent class or instance, or a trained SB3 model."""
    if isinstance(entry, str | os.PathLike):
        from fbg_agents.learned.files import from_file, is_model_file

        entry = os.fspath(entry)
        entry = from_file(entry) if is_model_file(entry) else registry.build(entry)
    elif isinstance(entry, type) and issubclass(entry, Agent | MDPAgent):
        if inspect.isabstract(entry):
            missing = " and ".join(sorted(entry.__abstractmethods__))
            raise InputError(f"The agent {entry.__name__} must define {missing}.")
        entry = call(entry, f"{entry.__name__} (pass an instance to give it some)", [], {})
    if isinstance(entry, Player):
        return entry
    if isinstance(entry, Agent):
        return AgentPlayer(entry)
    if isinstance(entry, MDPAgent):
        from fbg_agents.engine.mdp_player import MDPPlayer

        return MDPPlayer(entry)
    if hasattr(entry, "predict") and hasattr(entry, "policy") and not isinstance(entry, type):
        from fbg_agents.learned import from_sb3

        return from_sb3(entry)
    raise InputError(
        f"An agent cannot be {entry!r}. Give a name from fbg_agents.names(), a subclass of "
        "fbg_agents.Agent or an instance of one, or a trained SB3 model."
    )


def as_players(agents: Any) -> dict[str, Player]:
    """The players of a list of entries, a dict of them by label, or a list that mixes both."""
    if isinstance(agents, str | Mapping) or not isinstance(agents, Iterable):
        agents = [agents]
    players: dict[str, Player] = {}
    for item in agents:
        for label, entry in item.items() if isinstance(item, Mapping) else [(label_of(item), item)]:
            if not isinstance(label, str) or not label:
                raise InputError(f"An agent's label must be text, got {label!r}.")
            if label in players:
                raise InputError(
                    f"Two agents have the label {label!r}. Drop one, or name them with a dict "
                    "{label: agent}."
                )
            players[label] = as_player(entry)
    if not players:
        raise InputError("There are no agents; give at least one, such as 'ucb-n'.")
    return players


def label_of(entry: Any) -> str:
    """The label of an entry that was given none: a string itself, else the name of its class."""
    if isinstance(entry, str | os.PathLike):
        return str(entry)
    return (
        entry.__name__ if isinstance(entry, type) else getattr(entry, "label", type(entry).__name__)
    )


def fitting(game: Game) -> list[str]:
    """The names of the built-in agents that can play ``game``."""
    return [name for name in registry.names() if as_player(name).refusal(game) is None]


def check_fit(label: str, player: Player, game: Game) -> None:
    """Refuse a player that cannot play ``game``, and name some that can."""
    reason = player.refusal(game)
    if reason is not None:
        others = ", ".join(fitting(game)) or "none of the built-in ones"
        raise InputError(f"{label} cannot play this problem: {reason}. Agents that fit: {others}.")
