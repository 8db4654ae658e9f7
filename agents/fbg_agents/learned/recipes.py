"""Tuned hyperparameters for Stable-Baselines3. The numbers are in ``recipes.toml``."""

import copy
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from fbg_agents.learned.policy import SharedArmPolicy
from fbg_agents.learned.scoring.envs import check_wrappers
from fbg_agents.learned.vec_env import make_vec_env
from fbg_gym.errors import InputError, check_choice
from fbg_gym.wrappers import RegretReward

ALGORITHMS: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "dqn": DQN, "recurrent-ppo": RecurrentPPO}
POLICIES = {
    "ppo": ("mlp", "shared"),
    "a2c": ("mlp", "shared"),
    "dqn": ("mlp",),
    "recurrent-ppo": ("lstm",),
}
"""The policies that each algorithm can train."""


@dataclass(frozen=True, kw_only=True)
class TrainingRecipe:
    """What it takes for an SB3 algorithm to learn to explore. Get one from :func:`recipe`.

    Attributes:
        algo: The algorithm's name, as in ``fbg train --algo``.
        policy: ``"mlp"`` or ``"lstm"`` for the algorithm's own policy, or ``"shared"``.
        observation: The env's ``observation=``.
        steps: The default budget, in rounds.
        n_envs: The number of envs that the rest was tuned for.
        learning_rate: The first; it falls linearly to zero.
        network: The algorithm's ``policy_kwargs``.
        options: Its other keywords.
    """

    algo: str
    policy: str
    observation: str
    steps: int
    n_envs: int
    learning_rate: float
    network: Mapping[str, Any]
    options: Mapping[str, Any]

    @property
    def kwargs(self) -> dict[str, Any]:
        """All of the algorithm's keywords, except for ``env`` and ``seed``."""
        return {
            "policy": policy_class(self.algo, self.policy, self.observation),
            "learning_rate": LinearSchedule(self.learning_rate, 0.0, 1.0),
            "policy_kwargs": copy.deepcopy(self.network),
            "device": "cpu",
            **self.options,
        }

    def make_env(self, env_id: str, **options: Any) -> VecEnv:
        """The envs to train on, with ``RegretReward``. It takes ``make_vec_env``'s options."""
        wrappers = [RegretReward, *check_wrappers("wrappers", options.pop("wrappers", ()))]
        if "observation" not in (options.get("env_kwargs") or {}):
            options.setdefault("observation", self.observation)
        return make_vec_env(env_id, wrappers=wrappers, **{"n_envs": self.n_envs, **options})

    def model(self, env: Any, **changes: Any) -> BaseAlgorithm:
        """An untrained model on ``env``, or on an id's envs. ``changes`` replace its keywords."""
        envs = self.make_env(env) if isinstance(env, str) else env
        model: BaseAlgorithm = ALGORITHMS[self.algo](env=envs, **self.kwargs | changes)
        return model


def recipe(name: str) -> TrainingRecipe:
    """The tuned settings that ``fbg train`` uses, for a script of your own.

    Args:
        name: ``"ppo"``, ``"a2c"``, ``"dqn"`` or ``"recurrent-ppo"`` for that algorithm with its
            own policy, or ``"shared"`` for PPO with :class:`SharedArmPolicy`.

    Example:
        >>> tuned = recipe("ppo")
        >>> model = PPO(env=tuned.make_env("meta-hidden"), seed=0, **tuned.kwargs)
        >>> model.n_envs == tuned.n_envs
        True
    """
    known = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return TrainingRecipe(**known[check_choice("recipe", name, known)])


def policy_class(algo: str, policy: str, observation: str) -> type[BasePolicy]:
    """The SB3 policy that goes by these names in ``fbg train``."""
    if policy not in POLICIES[check_choice("algo", algo, ALGORITHMS)]:
        raise InputError(f"{algo} trains the {' or '.join(POLICIES[algo])} policy, not {policy!r}.")
    if policy == "shared":
        return SharedArmPolicy
    alias = ("Mlp" if observation == "stats" else "MultiInput") + "Lstm" * (policy == "lstm")
    found: type[BasePolicy] = ALGORITHMS[algo].policy_aliases[f"{alias}Policy"]
    return found
