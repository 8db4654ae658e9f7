"""What to compare when the user does not say."""

from collections.abc import Mapping
from typing import Any

from fbg_agents.core import registry
from fbg_agents.engine.task import Task
from fbg_agents.experiments.entries import fitting

_PAIRS = ("exp3", "exp3-set", "ucb1", "ucb-n", "ts", "ts-n")
"""Three algorithms, each without and with side observations."""


def default_env(env_kwargs: Mapping[str, Any]) -> str:
    """A real social network, unless the options describe another problem."""
    own = env_kwargs.keys() & {"graph", "losses", "n_arms"}
    return "FeedbackGraph-Informed-v0" if own else "FeedbackGraph-SocialNetwork-v0"


def default_agents(env: str, env_kwargs: Mapping[str, Any]) -> list[str]:
    """The setting's own agents and the founding ones that fit, and others if those are few."""
    game = Task.create(env, env_kwargs).game
    fits, facts = fitting(game), game.facts
    own = {facts.setting, *["switching"] * bool(facts.switching_cost)} - {"standard"}
    chosen = [name for name in fits if own & set(getattr(registry.build(name), "settings", ()))]
    if "bias-gated-ucb" in fits and not facts.independent_graphs and not own:
        chosen.append("bias-gated-ucb")
    chosen += [name for name in _PAIRS if name in fits and name not in chosen]
    if "exp3-g" in fits and facts.self_loops is False:
        chosen.insert(0, "exp3-g")
    others = [name for name in reversed(fits) if name not in chosen and not name.startswith("ppo")]
    return chosen if len(chosen) >= 4 else chosen + others[: 5 - len(chosen)]
