"""Tuned hyperparameters for Stable-Baselines3. The numbers are in ``recipes.toml``."""

import copy
import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from fbg_agents.learned.policy import SharedArmPolicy
from fbg_agents.learned.vec_env import Mixture, has_only_unranked_ids, make_vec_env
from fbg_agents.learned.wrapping import check_wrappers, class_of
from fbg_gym.errors import InputError, check_choice
from fbg_gym.wrappers import RankedArms, RegretReward

TUNED_HORIZON = 300
"""The horizon for which the recipes' rollouts and numbers of envs are given."""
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
        observation: The env's ``observation=``, or ``"ranked"`` for ``RankedArms``.
        steps: The default budget, in rounds.
        n_envs: The number of envs that the rest was tuned for.
        learning_rate: The first; it falls linearly to zero.
        network: The algorithm's ``policy_kwargs``.
        options: Its other keywords.
        mixture: The problems that it trains on unless it is given others, if it has any.
    """

    algo: str
    policy: str
    observation: str
    steps: int
    n_envs: int
    learning_rate: float
    network: Mapping[str, Any]
    options: Mapping[str, Any]
    mixture: Sequence[tuple[str, Mapping[str, Any]]] = ()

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

    def make_env(self, env_id: str | Mixture | None = None, **options: Any) -> VecEnv:
        """The envs to train on, with ``RegretReward``. It takes ``make_vec_env``'s arguments."""
        if env_id is None and not self.mixture:
            raise InputError("This recipe has no mixture of its own; name an env to train on.")
        if self.mixture and isinstance(env_id, str):
            raise InputError("This recipe is for a mixture. For one problem, use recipe('ranked').")
        env_id = self.mixture if env_id is None else env_id
        wrappers = check_wrappers("wrappers", options.pop("wrappers", ()))
        if self.observation != "ranked":
            wrappers = [RegretReward, *wrappers]
            if "observation" not in (options.get("env_kwargs") or {}):
                options.setdefault("observation", self.observation)
        elif has_only_unranked_ids(env_id):
            ranking = [] if RankedArms in map(class_of, wrappers) else [RankedArms]
            wrappers = [*ranking, RegretReward, *wrappers]
        return make_vec_env(env_id, wrappers=wrappers, **{"n_envs": self.n_envs, **options})

    def model(self, env: Any = None, **changes: Any) -> BaseAlgorithm:
        """An untrained model on ``env``, or on :meth:`make_env`'s. ``changes`` replace keywords."""
        envs = self.make_env(env) if isinstance(env, str | list | tuple | None) else env
        model: BaseAlgorithm = ALGORITHMS[self.algo](env=envs, **self.kwargs | changes)
        return model

    def resized(self, horizon: int, n_envs: int) -> "TrainingRecipe":
        """The recipe for this horizon and number of envs, with about as many rounds an update."""
        options = dict(self.options)
        if "n_steps" not in options:  # DQN has no rollouts.
            options["train_freq"] = max(1, round(options["train_freq"] * self.n_envs / n_envs))
            return replace(self, n_envs=n_envs, options=options)
        usual_rollout = options["n_steps"] * self.n_envs
        fewest = max(1, min(3, horizon, TUNED_HORIZON // options["n_steps"]))
        rollouts_per_episode = max(fewest, round(n_envs * horizon / usual_rollout))
        options["n_steps"] = max(2, math.ceil(horizon / rollouts_per_episode))
        if "batch_size" in options:  # It must divide the rollout.
            rollout = options["n_steps"] * n_envs
            most = max(1, min(usual_rollout // options["batch_size"], rollout // 256))
            n_batches = max(n for n in range(1, most + 1) if rollout % n == 0)
            options["batch_size"] = rollout // n_batches
        return replace(self, n_envs=n_envs, options=options)


def recipe(name: str) -> TrainingRecipe:
    """The tuned settings that ``fbg train`` uses, for a script of your own.

    Args:
        name: ``"mixture"`` for stock PPO on a mixture of the ranked ids, or ``"ranked"`` for the
            same on one problem. ``"ppo"``, ``"a2c"``, ``"dqn"`` or ``"recurrent-ppo"`` for that
            algorithm on one size of problem. ``"shared"`` for PPO with :class:`SharedArmPolicy`.

    Example:
        >>> tuned = recipe("ppo")
        >>> model = PPO(env=tuned.make_env("meta-hidden"), seed=0, **tuned.kwargs)
        >>> model.n_envs == tuned.n_envs
        True
    """
    known = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    fields = known[check_choice("recipe", name, known)]
    mixture = [(item.pop("env"), item) for item in fields.pop("mixture", ())]
    return TrainingRecipe(**fields, mixture=mixture)


def recipe_for(algo: str, policy: str, observation: str | None) -> TrainingRecipe:
    """The nearest recipe, changed to train this policy on this observation, or on its own."""
    name = algo
    if (algo, policy) == ("ppo", "shared"):
        name = "shared"
    elif (algo, observation) == ("ppo", "ranked"):
        name = "ranked"
    tuned = recipe(name)
    observation = observation or tuned.observation
    policy_class(algo, policy, observation)
    network = tuned.network if policy == tuned.policy else {}
    return replace(tuned, policy=policy, network=network, observation=observation)


def policy_class(algo: str, policy: str, observation: str) -> type[BasePolicy]:
    """The SB3 policy that goes by these names in ``fbg train``."""
    if policy not in POLICIES[check_choice("algo", algo, ALGORITHMS)]:
        raise InputError(f"{algo} trains the {' or '.join(POLICIES[algo])} policy, not {policy!r}.")
    if policy == "shared":
        return SharedArmPolicy
    inputs = "MultiInput" if observation == "round" else "Mlp"
    memory = "Lstm" if policy == "lstm" else ""
    found: type[BasePolicy] = ALGORITHMS[algo].policy_aliases[f"{inputs}{memory}Policy"]
    return found
