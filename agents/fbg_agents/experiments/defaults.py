"""What to compare when the user does not say."""

from collections.abc import Mapping
from typing import Any

from fbg_agents.core import registry
from fbg_agents.engine.task import Task
from fbg_agents.experiments.resolve_agents import fitting

_ENOUGH = 5


def default_env(env_kwargs: Mapping[str, Any]) -> str:
    """A real social network, unless the options describe another problem."""
    own = env_kwargs.keys() & {"graph", "losses", "n_arms", "instance", "adversary"}
    return "FeedbackGraph-Informed-v0" if own else "FeedbackGraph-SocialNetwork-v0"


def default_agents(env: str, env_kwargs: Mapping[str, Any]) -> list[str]:
    """The agents that are made for this problem, then the usual ones, and spares if those are few.

    Each agent says which it is, in its ``settings`` and in ``about.shown``.
    """
    game = Task.create(env, env_kwargs).game
    agents = {name: registry.build(name) for name in fitting(game)}
    played = {game.facts.setting, *(setting.name for setting in game.settings)} - {"standard"}
    own = [name for name, agent in agents.items() if played & set(getattr(agent, "settings", ()))]

    def shown(*reasons: str) -> list[str]:
        return [name for name, a in agents.items() if a.about.shown in reasons and name not in own]

    unpromised = [f"without {flag}" for flag, value in vars(game.facts).items() if value is False]
    chosen = (own or shown(*unpromised)) + shown("always")
    return chosen + shown("spare")[::-1][: max(0, _ENOUGH - len(chosen))]
