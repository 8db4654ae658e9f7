"""The native Stable-Baselines3 ``VecEnv``, on the core of the Gymnasium vector env."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from fbg_agents.engine.task import SEED_LIMIT
from fbg_gym.arrays import Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.registry import resolve_id
from fbg_gym.envs.vector.batch import Batch, batchable, row_of
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.wrappers.single import FlatObservation, RegretReward, flat_space, flatten

Wrapper = Callable[[Any], Any]
_FIX = "Use make_vec_env from stable_baselines3.common.env_util for that."


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    *,
    seed: int | None = None,
    wrappers: Sequence[Wrapper] = (),
    training: bool = False,
    **env_kwargs: Any,
) -> VecEnv:
    """Make an SB3 ``VecEnv`` that steps all of its envs in one compiled call.

    It has exactly the episodes, rewards and infos of SB3's own ``make_vec_env``. That includes
    the ``episode`` entry of ``Monitor``, which sums the unshaped rewards and gains ``regret``.

    Args:
        env_id: An id, or its short form such as ``"meta-hidden"``.
        n_envs: The number of envs.
        seed: Env i gets ``seed + i``. An algorithm's ``seed=`` replaces it, as always in SB3.
        wrappers: Wrappers of single envs, innermost first. ``FlatObservation`` and
            ``RegretReward`` run natively. With any other, or with rendering, the result is a
            ``DummyVecEnv``, which is slower and otherwise the same.
        training: Add 2**31 to every seed, whoever sets it, so that no training episode is one
            that ``compare`` evaluates.
        **env_kwargs: The env's options.
    """
    make = functools.partial(gym.make, resolve_id(env_id), **env_kwargs)
    envs = vectorise(make, check_int("n_envs", n_envs), wrappers)
    envs.seed_offset = SEED_LIMIT * check_flag("training", training)
    if seed is not None:
        envs.seed(check_int("seed", seed, 0))
    return envs


def vectorise(
    make: Callable[[], gym.Env[Any, Any]], n_envs: int, wrappers: Sequence[Wrapper]
) -> "FeedbackGraphVecEnv | _PlainVecEnv":
    """Many envs from ``make``, natively if that gives the same episodes."""
    wrappers = check_wrappers("wrappers", wrappers)
    env = batchable(make())
    if env is not None and all(w in (FlatObservation, RegretReward) for w in wrappers):
        flat, shaped = FlatObservation in wrappers, RegretReward in wrappers
        return FeedbackGraphVecEnv(env, n_envs, flat=flat, shaped=shaped)

    def wrapped() -> gym.Env[Any, Any]:
        monitored: Any = Monitor(make())
        return functools.reduce(lambda inner, wrap: wrap(inner), wrappers, _WithRegret(monitored))

    return _PlainVecEnv([wrapped] * n_envs)


def check_wrappers(name: str, wrappers: Any) -> list[Wrapper]:
    """``wrappers`` as a list, if it is a callable or a sequence of them."""
    listed = list(wrappers) if isinstance(wrappers, list | tuple) else [wrappers]
    if not all(map(callable, listed)):
        raise InputError(
            f"{name} must be a list of wrapper classes or functions of an env, such as "
            f"[FlatObservation], got {wrappers!r}."
        )
    return listed


class _Seeded(VecEnv):
    seed_offset = 0

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Give env i the seed ``seed + i`` at the next reset, shifted if this is for training."""
        first = super().seed(seed)[0] or 0
        return super().seed(first + self.seed_offset)

    def seed_each(self, seeds: Sequence[int]) -> None:
        """Give each env its own seed at the next reset."""
        self._seeds = list(seeds)


class _PlainVecEnv(_Seeded, DummyVecEnv):
    def regret(self) -> Floats:
        """Each running episode's regret so far."""
        bare: list[Any] = [env.unwrapped for env in self.envs]
        return np.array([env.running_regret() for env in bare])


class _WithRegret(gym.Wrapper[Any, Any, Any, Any]):
    """Copies the regret into Monitor's record, unless a time limit cut the episode short."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        step = self.env.step(action)
        if "episode" in step[4] and "regret" in step[4]:
            step[4]["episode"]["regret"] = step[4]["regret"]
        return step


class FeedbackGraphVecEnv(_Seeded):
    """The native ``VecEnv``. Make it with :func:`make_vec_env`."""

    def __init__(self, env: FeedbackGraphEnv, n_envs: int, *, flat: bool, shaped: bool) -> None:
        self._env, self._flat, self._shaped = env, flat, shaped
        self._batch = Batch(env, n_envs)
        self._returns, self._regret = np.zeros((2, n_envs))
        self._began = time.time()
        space = flat_space(env.observation_space) if flat else env.observation_space
        super().__init__(n_envs, space, env.action_space)

    def reset(self) -> Any:
        """Start an episode in every env."""
        self._batch.reset(range(self.num_envs), self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns, self._regret = np.zeros((2, self.num_envs))
        self.reset_infos = self._infos(self._env.oracle_info)
        return self._observe()

    def step_async(self, actions: Any) -> None:
        """Keep the actions for ``step_wait``."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play a round in every env. They all end together, and start again at once."""
        rewards = self._batch.step(self._actions)
        self._returns += rewards
        observations, dones = self._observe(), self._batch.over
        scored = self._env.oracle_info or dones[0]
        if scored or self._shaped:
            before, self._regret = self._regret, self._batch.regret()
            rewards = before - self._regret if self._shaped else rewards
        infos = self._infos(scored, {"TimeLimit.truncated": False})
        if dones[0]:
            shared = {"l": self._batch.game.horizon, "t": round(time.time() - self._began, 6)}
            for e, info in enumerate(infos):
                total = round(float(self._returns[e]), 6)
                info["episode"] = {"r": total, **shared, "regret": info["regret"]}
                info["terminal_observation"] = row_of(observations, e)
            pending, self._seeds = self._seeds, [None] * self.num_envs
            observations, self._seeds = self.reset(), pending
        return observations, rewards.astype(np.float32), dones, infos

    def regret(self) -> Floats:
        """Each running episode's regret so far."""
        return self._batch.regret()

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute that all envs share, such as ``game``."""
        return [self._batch.shared_attribute(attr_name, _FIX) for _ in self._get_indices(indices)]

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
        acts = {Monitor: True, FlatObservation: self._flat, RegretReward: self._shaped}
        return [acts.get(wrapper_class, False) for _ in self._get_indices(indices)]

    def _observe(self) -> Any:
        return flatten(self._batch.observe()) if self._flat else self._batch.observe()

    def _infos(self, scored: bool, base: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        base = base or {}
        if scored or self._shaped:
            return [{"regret": regret, **base} for regret in self._regret.tolist()]
        return [base.copy() for _ in range(self.num_envs)]
