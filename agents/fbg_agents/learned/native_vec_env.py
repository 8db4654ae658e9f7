"""SB3's ``VecEnv`` on the core of the Gymnasium vector env."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector.utils import create_empty_array
from stable_baselines3.common.monitor import Monitor, ResultsWriter
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from fbg_agents.learned.batches import WrappedBatch
from fbg_gym.arrays import Floats
from fbg_gym.envs.vector.batch import row_of
from fbg_gym.errors import InputError
from fbg_gym.wrappers import RegretReward

_FIX = "Pass vec_env_cls=DummyVecEnv to make_vec_env for that."

Infos = list[dict[str, Any]]


class Group:
    """The envs that play one problem. They all end together, and start again at once.

    Args:
        batch: The envs.
        logs_regret: Whether ``RegretReward`` lies inside SB3's ``Monitor``, as in a ranked id.

    Attributes:
        reset_infos: The infos of the latest reset.
    """

    def __init__(self, batch: WrappedBatch, logs_regret: bool) -> None:
        self.batch = batch
        self.reset_infos: Infos = []
        self._logs_regret = logs_regret
        self._shaped = RegretReward in batch.wrappers
        self._size = batch.core.n_envs
        self._began = time.time()
        self._logs: list[ResultsWriter] = []

    def log_to(self, paths: Sequence[str], keys: tuple[str, ...]) -> None:
        """Write each env's episodes to its own file, as ``Monitor`` does."""
        spec = self.batch.bare.spec
        header: Any = {"t_start": self._began, "env_id": str(spec and spec.id)}
        self._logs = [ResultsWriter(path, header, keys) for path in paths]

    def reset(self, seeds: Sequence[int | None], options: Sequence[Any] = ()) -> Any:
        """Start an episode in every env, and return the stacked observations."""
        self.batch.reset(seeds, options)
        self._returns = np.zeros(self._size)
        self._regret = np.zeros(self._size)
        scored = self.batch.bare.oracle_info
        self.reset_infos = [{"regret": 0.0} if scored else {} for _ in seeds]
        return self.batch.observe()

    def step(self, actions: Any) -> tuple[Any, Floats, bool, Infos]:
        """Play a round. Returns observations, rewards, whether it was the last, and infos."""
        batch = self.batch
        rewards = batch.step(actions)
        self._returns += rewards
        observations = batch.observe()
        over = bool(batch.core.over[0])
        infos: Infos
        if over or batch.bare.oracle_info:
            before = self._regret
            self._regret = batch.core.regret()
            if self._shaped:
                rewards = before - self._regret
            regrets = self._regret.tolist()
            infos = [{"regret": regret, "TimeLimit.truncated": False} for regret in regrets]
        else:
            infos = [{"TimeLimit.truncated": False} for _ in range(self._size)]
        if over:
            self._end_episodes(observations, infos)
            observations = self.reset([None] * self._size)
        return observations, rewards, over, infos

    def close(self) -> None:
        """Close the monitor files."""
        for log in self._logs:
            log.close()

    def _end_episodes(self, observations: Any, infos: Infos) -> None:
        returns = 0.0 - self._regret if self._logs_regret else self._returns
        shared = {"l": self.batch.bare.game.horizon, "t": round(time.time() - self._began, 6)}
        for e, info in enumerate(infos):
            info["episode"] = {"r": round(float(returns[e]), 6), **shared, "regret": info["regret"]}
            info["terminal_observation"] = row_of(observations, e)
        for log, info in zip(self._logs, infos, strict=False):
            log.write_row({key: info["episode"][key] for key in log.logger.fieldnames})


class NativeVecEnv(VecEnv):
    """Steps each group in compiled calls. With m groups, env i belongs to group i mod m."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = groups
        self._places = [slice(g, None, len(groups)) for g in range(len(groups))]
        first = groups[0].batch
        n_envs = sum(group.batch.core.n_envs for group in groups)
        super().__init__(n_envs, first.observation_space, first.action_space)

    def reset(self) -> Any:
        """Start an episode in every env."""
        parts = []
        for group, place in zip(self._groups, self._places, strict=True):
            parts.append(group.reset(self._seeds[place], self._options[place]))
            self.reset_infos[place] = group.reset_infos
        self._reset_seeds()
        self._reset_options()
        return self._interleaved(parts)

    def step_async(self, actions: Any) -> None:
        """Keep the actions for ``step_wait``."""
        self._actions = np.asarray(actions)

    def step_wait(self) -> VecEnvStepReturn:
        """Play a round in every env."""
        if self._actions.shape != (self.num_envs,):
            raise InputError(
                f"The actions have shape {self._actions.shape}; give one per env, "
                f"{(self.num_envs,)}."
            )
        parts = []
        rewards = np.empty(self.num_envs, np.float32)
        dones = np.empty(self.num_envs, np.bool_)
        infos: Infos = [{}] * self.num_envs
        for group, place in zip(self._groups, self._places, strict=True):
            observations, rewards[place], over, infos[place] = group.step(self._actions[place])
            parts.append(observations)
            dones[place] = over
            if over:
                self.reset_infos[place] = group.reset_infos
        return self._interleaved(parts), rewards, dones, infos

    def close(self) -> None:
        """Close the monitor files."""
        for group in self._groups:
            group.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute that the envs of a problem share, such as ``game``."""
        values: list[Any] = [None] * self.num_envs
        for group, place in zip(self._groups, self._places, strict=True):
            values[place] = group.batch.core.attribute(attr_name, _FIX)
        return [values[e] for e in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Not possible: there are no single envs."""
        raise NotImplementedError(f"There are no single envs to set {attr_name!r} on. {_FIX}")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Not possible: there are no single envs."""
        raise NotImplementedError(f"There are no single envs to call {method_name!r} on. {_FIX}")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Whether the envs act as if they had this wrapper."""
        acts = [wrapper_class in {Monitor, *group.batch.wrappers} for group in self._groups]
        return [acts[e % len(acts)] for e in self._get_indices(indices)]

    def _interleaved(self, parts: Sequence[Any]) -> Any:
        """The groups' stacked observations as one stack, in the order of the envs."""
        if len(parts) == 1:
            return parts[0]
        stack: Any = create_empty_array(self.observation_space, self.num_envs, np.empty)
        for part, place in zip(parts, self._places, strict=True):
            if isinstance(part, dict):
                for key, values in part.items():
                    stack[key][place] = values
            else:
                stack[place] = part
        return stack
