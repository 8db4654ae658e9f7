"""The env ids."""

import difflib
import importlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from fbg_gym.errors import InputError

PREFIX = "FeedbackGraph-"
ENTRY_POINTS = {
    "Informed": "fbg_gym.envs.env:FeedbackGraphEnv",
    "Uninformed": "fbg_gym.envs.env:FeedbackGraphEnv",
    "Hidden": "fbg_gym.envs.env:FeedbackGraphEnv",
    "Bandit": "fbg_gym.envs.named.classic:Bandit",
    "FullInformation": "fbg_gym.envs.named.classic:FullInformation",
    "Star": "fbg_gym.envs.named.classic:Star",
    "SocialNetwork": "fbg_gym.envs.named.classic:SocialNetwork",
    "LooplessClique": "fbg_gym.envs.named.classic:LooplessClique",
    "MetaHidden": "fbg_gym.envs.named.classic:MetaHidden",
    "MetaStar": "fbg_gym.envs.named.classic:MetaStar",
    "Auction": "fbg_gym.envs.named.markets:Auction",
    "Pricing": "fbg_gym.envs.named.markets:Pricing",
    "HiddenLowerBound": "fbg_gym.envs.named.hidden:HiddenLowerBound",
    "HiddenLong": "fbg_gym.envs.named.hidden:HiddenLong",
    "Unlearnable": "fbg_gym.envs.named.hidden:Unlearnable",
    "AppleTasting": "fbg_gym.envs.named.partial:AppleTasting",
    "RevealingAction": "fbg_gym.envs.named.partial:RevealingAction",
    "IndependentSetLowerBound": "fbg_gym.envs.named.hard:IndependentSetLowerBound",
    "WeakLowerBound": "fbg_gym.envs.named.hard:WeakLowerBound",
    "Unobservable": "fbg_gym.envs.named.hard:Unobservable",
    "ReinforcedWheel": "fbg_gym.envs.named.wheel:ReinforcedWheel",
    "Switching": "fbg_gym.settings.switching:Switching",
    "MultiScaleWalk": "fbg_gym.settings.switching:MultiScaleWalk",
    "Noisy": "fbg_gym.settings.noisy:Noisy",
    "Gaussian": "fbg_gym.settings.gaussian:Gaussian",
    "Probabilistic": "fbg_gym.settings.probabilistic:Probabilistic",
    "Sleeping": "fbg_gym.settings.sleeping:Sleeping",
    "DependentSleeping": "fbg_gym.settings.sleeping:DependentSleeping",
    "DependentTrap": "fbg_gym.settings.dependent:DependentTrap",
    "Combinations": "fbg_gym.settings.base_arms:Combinations",
    "Routing": "fbg_gym.settings.routing:Routing",
    "Contextual": "fbg_gym.settings.contextual.env:Contextual",
    "ContextualInventory": "fbg_gym.settings.contextual.inventory:ContextualInventory",
    "FirstPrice": "fbg_gym.settings.contextual.first_price:FirstPrice",
    "Identification": "fbg_gym.settings.identification.env:Identification",
    "Inventory": "fbg_gym.mdp.inventory:Inventory",
    "TabularMDP": "fbg_gym.mdp.tabular:TabularMDPEnv",
}
"""For each id ``FeedbackGraph-<name>-v0``, the ``module:Class`` of its env."""
_OPTIONS = {name: {"reveal": name.lower()} for name in ("Informed", "Uninformed", "Hidden")}
RANKED_IDS = {f"{PREFIX}{name}Ranked-v0": f"{PREFIX}{name}-v0" for name in _OPTIONS}
"""For each ranked id, the basic id whose problem it wraps."""


def register_all() -> None:
    """Register every id with Gymnasium. Entry points are strings, so this imports no env."""
    for name, entry_point in ENTRY_POINTS.items():
        env_id = f"{PREFIX}{name}-v0"
        options = _OPTIONS.get(name, {})
        vector = f"fbg_gym.envs.vector:{env_id}"
        gym.register(env_id, entry_point, vector_entry_point=vector, kwargs=options)
    for env_id, basic_id in RANKED_IDS.items():
        gym.register(
            env_id,
            "fbg_gym.wrappers.ranked_ids:make",
            vector_entry_point="fbg_gym.wrappers.ranked_ids:make_vec",
            kwargs=dict(gym.spec(basic_id).kwargs),
        )


def env_ids() -> list[str]:
    """The ids of all feedback-graph envs."""
    return [env_id for env_id in gym.registry if env_id.startswith(PREFIX)]


def problem_ids() -> list[str]:
    """The ids that are problems of their own: all but the ranked ones."""
    return [env_id for env_id in env_ids() if env_id not in RANKED_IDS]


def ranked_id(reveal: str) -> str:
    """The ranked id of a mode."""
    return f"{PREFIX}{reveal.capitalize()}Ranked-v0"


def unranked(spec: EnvSpec, options: Mapping[str, Any]) -> tuple[EnvSpec, dict[str, Any]]:
    """A spec and its options, changed to make the env without the wrappers of a ranked id."""
    if spec.id not in RANKED_IDS:
        return spec, dict(options)
    entry_point = gym.spec(RANKED_IDS[spec.id]).entry_point
    kept = {key: value for key, value in options.items() if key != "slots"}
    if kept.get("observation") == "ranked":
        del kept["observation"]
    if "entry_point" in kept:  # The spec was read from JSON: see ``envs.specs.remake``.
        return spec, kept | {"entry_point": entry_point}
    return replace(spec, entry_point=entry_point), kept


def resolve_id(name: str) -> str:
    """The full id for an id or its short form, such as ``"hidden"`` or ``"social-network"``.

    As in Gymnasium, ``"module:id"`` first imports the module that registers the id.
    """
    module, _, bare = name.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ModuleNotFoundError, TypeError) as error:
            raise InputError(f"Unknown env {name!r}: its module is missing ({error}).") from None
    if bare in gym.registry:
        return bare
    by_short = {_short(env_id): env_id for env_id in env_ids()}
    if not bare.startswith(PREFIX) and bare.lower().replace("-", "") in by_short:
        return by_short[bare.lower().replace("-", "")]
    near = difflib.get_close_matches(_short(bare), by_short, n=2)
    hint = f" Did you mean {' or '.join(repr(by_short[short]) for short in near)}?" if near else ""
    raise InputError(f"Unknown env {name!r}.{hint} `fbg list` shows all ids.")


def _short(env_id: str) -> str:
    return env_id.removeprefix(PREFIX).rsplit("-v", 1)[0].lower().replace("-", "")
