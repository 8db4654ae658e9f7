"""The wrappers of Gymnasium vector envs. Each equals its single form on every copy."""

from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from fbg_gym.envs.training_tag import RANKED_BY_GRAPH
from fbg_gym.errors import InputError
from fbg_gym.wrappers.ranking import SLOTS, Ranking
from fbg_gym.wrappers.single import enable_oracle, flat_space, flatten

__all__ = ["FlatObservation", "RankedArms", "RegretReward"]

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


class RankedArms(VectorWrapper):
    """The batched form of :class:`fbg_gym.wrappers.RankedArms`. It reads the round observation."""

    def __init__(
        self, env: VectorEnv[Any, Any, Any], slots: int = SLOTS, *, reads_graph: bool = True
    ) -> None:
        _check_vector("RankedArms", env)
        super().__init__(env)
        space = env.single_observation_space
        if not isinstance(space, spaces.Dict) or "observed" not in space.spaces:
            raise InputError(
                "vector.RankedArms reads each round's feedback. Give it feedback-graph envs with "
                "observation='round', and put it inside any wrapper that changes observations."
            )
        bare: Any = env.unwrapped
        self.ranking = Ranking(bare.get_attr("game")[0], env.num_envs, slots, reads_graph)
        if self.ranking.reads_graph and "graph" not in space.spaces:
            raise InputError(
                "The graph is shown, but not in these observations. Make the envs with "
                "graph_in_obs=True, or give RankedArms reads_graph=False."
            )
        self.single_observation_space = self.ranking.space
        self.single_action_space = spaces.Discrete(self.ranking.slots)
        setattr(self.single_action_space, RANKED_BY_GRAPH, reads_graph)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        self._playing = np.ones(env.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Start episodes."""
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_))
        observations, info = self.env.reset(seed=seed, options=options)
        if isinstance(seed, Integral):
            seed = range(int(seed), int(seed) + self.num_envs)
        self.ranking.start(np.flatnonzero(mask), seed)
        self._playing[mask] = True
        return self.ranking.describe_all(observations.get("graph")), info

    def step(self, actions: Any) -> _Step:
        """Play the arm in one slot of each copy."""
        arms = self.ranking.arms(actions, self._playing)
        observations, rewards, terminated, truncated, info = self.env.step(arms)
        if "final_obs" in info:
            self._describe_final(observations, info["final_obs"], info["_final_obs"])
        begun = observations["progress"][:, 0] == 0
        self.ranking.stats.add_all(observations["observed"], observations["losses"], ~begun)
        if begun.any():
            self.ranking.start(np.flatnonzero(begun))
        self._playing = begun | ~(terminated | truncated)
        return (
            self.ranking.describe_all(observations.get("graph")),
            rewards,
            terminated,
            truncated,
            info,
        )

    def _describe_final(self, observations: Any, final: Any, ended: Any) -> None:
        """Replace the last observations of episodes that were reset in the same step."""
        copies = np.flatnonzero(ended)
        last = {key: values.copy() for key, values in observations.items()}
        for key, values in last.items():
            values[copies] = [final[e][key] for e in copies]
        self.ranking.stats.add_all(last["observed"], last["losses"], ended)
        described = self.ranking.describe_all(last.get("graph"))
        for e in copies:
            final[e] = described[e]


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
