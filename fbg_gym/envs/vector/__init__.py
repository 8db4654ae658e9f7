"""What ``gymnasium.make_vec`` returns: many episodes stepped by one compiled call."""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from fbg_gym.envs.vector.batch import batchable, check_batch_size
from fbg_gym.envs.vector.env import FeedbackGraphVectorEnv
from fbg_gym.errors import check_choice, check_int

__all__ = ["FeedbackGraphVectorEnv"]


def _make(
    env_id: str,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> VectorEnv[Any, Any, Any]:
    """The native env, or a ``SyncVectorEnv`` for rendering, a time limit or rules that it lacks."""
    num_envs = check_int("num_envs", num_envs)
    if not isinstance(autoreset_mode, AutoresetMode):
        names = [mode.value for mode in AutoresetMode]
        autoreset_mode = AutoresetMode(check_choice("autoreset_mode", autoreset_mode, names))
    make = functools.partial(gym.make, env_id, **options)
    first = make()
    check_batch_size(first, num_envs)
    env = batchable(first, any_setting=True)
    if env is None:
        return SyncVectorEnv([make] * num_envs, autoreset_mode=autoreset_mode)
    return FeedbackGraphVectorEnv(env, num_envs, autoreset_mode=autoreset_mode)


def __getattr__(env_id: str) -> Callable[..., VectorEnv[Any, Any, Any]]:
    """Serves ``"fbg_gym.envs.vector:<id>"``, as Gymnasium does not tell an entry point its id."""
    if env_id not in gym.registry:
        raise AttributeError(f"module {__name__!r} has no attribute {env_id!r}")
    return functools.partial(_make, env_id)
