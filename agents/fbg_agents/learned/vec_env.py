"""SB3's ``VecEnv`` for training, natively on the core of the Gymnasium vector env if it can."""

import functools
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor, ResultsWriter
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from fbg_agents.engine.held_out import data_of
from fbg_agents.engine.task import SEED_LIMIT
from fbg_agents.learned.scoring.envs import Wrapper, check_wrappers
from fbg_agents.learned.scoring.training_record import RECORD, active_wrappers
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.registry import resolve_id
from fbg_gym.envs.vector.batch import Batch, batchable, row_of
from fbg_gym.errors import InputError, check_flag, check_int
from fbg_gym.wrappers.single import FlatObservation, RegretReward, flat_space, flatten

_FIX = "Pass vec_env_cls=DummyVecEnv to make_vec_env for that."


def make_vec_env(
    env_id: str | Callable[..., gym.Env[Any, Any]],
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: str | os.PathLike[str] | None = None,
    wrapper_class: Callable[..., Any] | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    vec_env_cls: type[VecEnv] | None = None,
    vec_env_kwargs: Mapping[str, Any] | None = None,
    monitor_kwargs: Mapping[str, Any] | None = None,
    wrapper_kwargs: Mapping[str, Any] | None = None,
    *,
    wrappers: Wrapper | Sequence[Wrapper] = (),
    training: bool = True,
    **options: Any,
) -> VecEnv:
    """SB3's ``make_vec_env``, on training seeds, with all envs stepped in one compiled call.

    It takes SB3's arguments, and gives its rewards, infos and monitor files. The ``episode`` entry
    of an info sums the unshaped rewards, and gains ``regret``. Rendering, a wrapper that is not
    ours, a function in place of an id, or a ``vec_env_cls`` makes it step single envs, which is
    slower and otherwise the same.

    Args:
        env_id: An id, its short form such as ``"meta-hidden"``, or a function that makes an env.
        n_envs: The number of envs.
        seed: Env i gets ``seed + i``. An algorithm's ``seed=`` replaces it, as always in SB3.
        wrappers: Wrappers of single envs, innermost first, inside any ``wrapper_class``.
        training: Add 2**31 to every seed, whoever sets it, so that no episode is one that
            ``compare`` scores. With False, seed s gives run s of ``compare``.
        **options: The env's options, as an alternative to ``env_kwargs``.
    """
    n_envs, first = check_int("n_envs", n_envs), check_int("start_index", start_index, 0)
    if not isinstance(env_kwargs, Mapping | None):
        raise InputError(f"env_kwargs must be a dict of the env's options, got {env_kwargs!r}.")
    for key in options.keys() & (env_kwargs or {}).keys():
        raise InputError(f"{key} is given twice, as a keyword and in env_kwargs; keep one.")
    options |= env_kwargs or {}
    alike = isinstance(env_id, str)  # A function may make another problem each time.
    if isinstance(env_id, str):  # With the spec, a subprocess needs no registration.
        env_id = functools.partial(gym.make, gym.spec(resolve_id(env_id)))
    make, wrappers = functools.partial(env_id, **options), check_wrappers("wrappers", wrappers)
    if wrapper_class is not None and wrapper_kwargs:
        wrapper_class = functools.partial(wrapper_class, **wrapper_kwargs)
    wrappers += check_wrappers("wrapper_class", wrapper_class or ())
    ranks = range(first, first + n_envs)
    logs = [monitor_dir and os.path.join(monitor_dir, str(rank)) for rank in ranks]

    bare, monitor = batchable(make()) if alike else None, dict(monitor_kwargs or {})
    logged = tuple(monitor.get("info_keywords", ()))
    ours = all(wrap in (FlatObservation, RegretReward) for wrap in wrappers)
    plain_logs = monitor.keys() <= {"info_keywords"} and set(logged) <= {"regret"}
    envs: _Seeded
    if bare is not None and ours and plain_logs and not (vec_env_cls or vec_env_kwargs):
        flat, shaped = FlatObservation in wrappers, RegretReward in wrappers
        envs = FeedbackGraphVecEnv(bare, n_envs, flat=flat, shaped=shaped)
        envs.log_to([log for log in logs if log], logged)
        data = [data_of(bare.game)]
    else:
        makers = [functools.partial(_monitored, make, log, monitor, wrappers) for log in logs]
        envs = _seeded(vec_env_cls or DummyVecEnv)(makers, **(vec_env_kwargs or {}))
        data = envs.env_method("training_data", indices=0 if alike else None)
    envs.seed_offset = SEED_LIMIT * check_flag("training", training)
    record = {
        "seeds": [],
        "data": sorted(frozenset[str]().union(*data)),
        "wrappers": active_wrappers(envs),
    }
    setattr(envs.action_space, RECORD, record)
    if seed is not None:
        envs.seed(check_int("seed", seed, 0))
    return envs


def _monitored(
    make: Callable[[], Any], log: Any, monitor: Mapping[str, Any], wrappers: Sequence[Wrapper]
) -> Any:
    env = _WithRegret(Monitor(make(), log, **monitor))
    return functools.reduce(lambda inner, wrap: wrap(inner), wrappers, env)


class _Seeded(VecEnv):
    """Shifts its seeds out of the range that is scored, or else keeps a record of them."""

    seed_offset = 0

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Give env i the seed ``seed + i`` at the next reset, shifted if this is for training."""
        first = super().seed(seed)[0] or 0
        return super().seed(first + self.seed_offset)

    def reset(self) -> Any:
        """Start an episode in every env."""
        self._record_seeds()
        return super().reset()  # type: ignore[safe-super]

    def _record_seeds(self) -> None:
        scored = {int(seed) for seed in self._seeds if seed is not None and seed < SEED_LIMIT}
        if scored:
            record = getattr(self.action_space, RECORD)
            record["seeds"] = sorted(scored.union(record["seeds"]))


class _SeededDummyVecEnv(_Seeded, DummyVecEnv):
    pass


def _seeded(cls: type[VecEnv]) -> Any:
    return _SeededDummyVecEnv if cls is DummyVecEnv else type(cls.__name__, (_Seeded, cls), {})


class _WithRegret(gym.Wrapper[Any, Any, Any, Any]):
    """Copies the regret into Monitor's record, unless a time limit cut the episode short."""

    passive = True

    def training_data(self) -> frozenset[str]:
        """The fingerprints of its problem, which may live in another process."""
        return data_of(getattr(self.unwrapped, "game", None))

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
        self._logs: list[ResultsWriter] = []
        space = flat_space(env.observation_space) if flat else env.observation_space
        super().__init__(n_envs, space, env.action_space)

    def log_to(self, paths: Sequence[str], keys: tuple[str, ...]) -> None:
        """Write each env's episodes to its own file, as ``Monitor`` does."""
        spec = self._env.spec
        header: Any = {"t_start": self._began, "env_id": str(spec and spec.id)}
        self._logs = [ResultsWriter(path, header, keys) for path in paths]

    def reset(self) -> Any:
        """Start an episode in every env."""
        self._record_seeds()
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
            for log, info in zip(self._logs, infos, strict=False):
                log.write_row({key: info["episode"][key] for key in log.logger.fieldnames})
            pending, self._seeds = self._seeds, [None] * self.num_envs
            observations, self._seeds = self.reset(), pending
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        """Close the monitor files."""
        for log in self._logs:
            log.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute that all envs share, such as ``game``."""
        values = self._batch.attribute(attr_name, _FIX)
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
        acts = {Monitor: True, FlatObservation: self._flat, RegretReward: self._shaped}
        return [acts.get(wrapper_class, False) for _ in self._get_indices(indices)]

    def _observe(self) -> Any:
        return flatten(self._batch.observe()) if self._flat else self._batch.observe()

    def _infos(self, scored: bool, base: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        base = base or {}
        if scored or self._shaped:
            return [{"regret": regret, **base} for regret in self._regret.tolist()]
        return [base.copy() for _ in range(self.num_envs)]
