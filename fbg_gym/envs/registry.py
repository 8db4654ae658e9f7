"""The env ids. Changed dynamics get a new version, and the old one stays."""

import difflib
from typing import Any

import gymnasium as gym

from fbg_gym.errors import InputError
from fbg_gym.mdp import ENTRY_POINTS as MDP_ENTRY_POINTS
from fbg_gym.settings import ENTRY_POINTS

PREFIX = "FeedbackGraph-"
_NAMED = {
    "classic": (
        "Bandit",
        "FullInformation",
        "Star",
        "SocialNetwork",
        "LooplessClique",
        "MetaHidden",
        "MetaStar",
    ),
    "markets": ("Auction", "Pricing"),
    "hidden": ("HiddenLowerBound", "HiddenLong", "Unlearnable"),
    "partial": ("AppleTasting", "RevealingAction"),
    "hard": ("IndependentSetLowerBound", "WeakLowerBound", "Unobservable"),
    "wheel": ("ReinforcedWheel",),
}


def register_all() -> None:
    """Register every id with Gymnasium. Entry points are strings, so this imports no env."""
    for reveal in ("informed", "uninformed", "hidden"):
        _register(reveal.title(), "fbg_gym.envs.env:FeedbackGraphEnv", reveal=reveal)
    for module, names in _NAMED.items():
        for name in names:
            _register(name, f"fbg_gym.envs.named.{module}:{name}")
    for name, entry_point in (ENTRY_POINTS | MDP_ENTRY_POINTS).items():
        _register(name, entry_point)


def _register(name: str, entry_point: str, **kwargs: Any) -> None:
    env_id = f"{PREFIX}{name}-v0"
    vector_entry_point = f"fbg_gym.envs.vector:{env_id}"
    gym.register(env_id, entry_point, vector_entry_point=vector_entry_point, kwargs=kwargs)


def env_ids() -> list[str]:
    """The ids of all feedback-graph envs."""
    return [env_id for env_id in gym.registry if env_id.startswith(PREFIX)]


def resolve_id(name: str) -> str:
    """The full id for an id or its short form, such as ``"hidden"`` or ``"social-network"``."""
    bare = name.removeprefix("fbg_gym:")
    if bare in gym.registry:
        return bare
    by_short: dict[str, str] = {}
    for env_id in env_ids():  # A short form stays with the first version, as scripts rely on it.
        by_short.setdefault(_short(env_id), env_id)
    if not bare.startswith(PREFIX) and bare.lower().replace("-", "") in by_short:
        return by_short[bare.lower().replace("-", "")]
    near = difflib.get_close_matches(_short(bare), by_short, n=2)
    hint = f" Did you mean {' or '.join(repr(by_short[short]) for short in near)}?" if near else ""
    raise InputError(f"Unknown env {name!r}.{hint} `fbg list` shows all ids.")


def _short(env_id: str) -> str:
    return env_id.removeprefix(PREFIX).rsplit("-v", 1)[0].lower().replace("-", "")
