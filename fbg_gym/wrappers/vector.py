"""The wrappers of Gymnasium vector envs. Each equals its single form on every copy."""

from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from fbg_gym.errors import InputError
from fbg_gym.wrappers.single import enable_oracle, flat_space, flatten

__all__ = ["FlatObservation", "RegretReward"]

_Step = tuple[Any, Any, Any, Any, dict[str, Any]]


class FlatObservation(VectorWrapper):
    """The batched form of :class:`fbg_gym.wrappers.FlatObservation`."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        _check_vector("FlatObservation", env)
        super().__init__(env)
        self.single_observation_space = flat_space(env.single_observation_space)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Start episodes."""
        observations, info = self.env.reset(seed=seed, options=options)
        return flatten(observations), info

    def step(self, actions: Any) -> _Step:
        """Play one arm in each copy."""
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        for e in np.flatnonzero(info.get("_final_obs", ())):
            info["final_obs"][e] = flatten(info["final_obs"][e])
        return flatten(observations), rewards, terminated, truncated, info


class RegretReward(VectorWrapper):
    """The batched form of :class:`fbg_gym.wrappers.RegretReward`, for training only."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        _check_vector("RegretReward", env)
        super().__init__(env)
        bare = env.unwrapped
        if isinstance(bare, AsyncVectorEnv):
            bare.set_attr("oracle_info", True)
        else:
            for one in bare.envs if isinstance(bare, SyncVectorEnv) else [bare]:
                enable_oracle(one.unwrapped)
        self._regret = np.zeros(env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Start episodes."""
        mask = (options or {}).get("reset_mask", slice(None))
        result = self.env.reset(seed=seed, options=options)
        self._regret[mask] = 0.0
        return result

    def step(self, actions: Any) -> _Step:
        """Play one arm in each copy. A step that only resets a copy gives it the reward 0."""
        observations, _, terminated, truncated, info = self.env.step(actions)
        regret = info["regret"]
        if "final_info" in info:
            regret = np.where(info["_final_info"], info["final_info"]["regret"], regret)
        rewards = self._regret - regret
        self._regret = np.where(terminated | truncated, 0.0, regret)
        return observations, rewards, terminated, truncated, info


def _check_vector(name: str, env: object) -> None:
    if not isinstance(env, VectorEnv):
        raise InputError(f"{env} is not a Gymnasium vector env; use fbg_gym.wrappers.{name}.")
