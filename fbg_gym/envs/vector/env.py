"""The native Gymnasium vector env."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fbg_gym.arrays import Flags, Floats
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.vector.batch import Batch, row_of
from fbg_gym.errors import InputError


class FeedbackGraphVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of an env, stepped together. Make it with ``gymnasium.make_vec(id, n)``.

    It returns exactly what a ``SyncVectorEnv`` of single envs would, in all three autoreset
    modes: ``reset(seed=s)`` gives copy i the seed s + i, and later episodes go on from there.

    Args:
        env: The bare env to copy.
        num_envs: The number of copies.
        autoreset_mode: As in Gymnasium. Give it to ``make_vec`` as a keyword of its own.

    Attributes:
        batch: The copies.
    """

    def __init__(
        self,
        env: FeedbackGraphEnv,
        num_envs: int,
        *,
        autoreset_mode: AutoresetMode = AutoresetMode.NEXT_STEP,
    ) -> None:
        self.num_envs = num_envs
        self.game = env.game
        self.oracle_info = env.oracle_info
        self.autoreset_mode = autoreset_mode
        self.metadata = {**env.metadata, "autoreset_mode": autoreset_mode}
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, num_envs)
        self.action_space = batch_space(env.action_space, num_envs)
        self.batch = Batch(env, num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start new episodes: in all copies, or those that ``options["reset_mask"]`` marks.

        Its other keys go to each of those copies, as in a single env's ``reset``.
        """
        seeds: Any = seed
        if isinstance(seeds, Integral):
            seeds = range(int(seeds), int(seeds) + self.num_envs)
        if seeds is not None and np.shape(seeds) != (self.num_envs,):
            raise InputError(f"seed must be an integer or a list of {self.num_envs}, got {seed!r}.")
        if not isinstance(options, Mapping | None):
            raise InputError(f"The options of reset must be a dict, got {options!r}.")
        options = dict(options or {})
        mask = np.array(options.pop("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(f"reset_mask must hold {self.num_envs} booleans, got {mask!r}.")
        self.batch.reset(np.flatnonzero(mask), seeds, options or None)
        return self.batch.observe(), self._regret_info(mask & self.oracle_info)

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, dict[str, Any]]:
        """Play one arm in each copy."""
        batch = self.batch
        ended_before = batch.over.nonzero()[0]
        if len(ended_before) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded(
                f"The episode of env {ended_before[0]} has ended; reset it first."
            )
        rewards = batch.step(actions)
        batch.reset(ended_before)
        over = batch.over
        scored = over
        info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and np.count_nonzero(over):
            info = self._final_info(over)
            batch.reset(over.nonzero()[0])
            scored = np.zeros(self.num_envs, np.bool_)
        info |= self._regret_info(scored | self.oracle_info)
        return batch.observe(), rewards, over, np.zeros(self.num_envs, np.bool_), info

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute that all copies share, such as ``game``, once for each."""
        fix = "Pass vectorization_mode='sync' to make_vec for that."
        return self.batch.attribute(name, fix)

    def call(self, name: str) -> tuple[Any, ...]:
        """Each copy's ``action_masks()`` where arms can sleep; else as :meth:`get_attr`."""
        if name == "action_masks" and self.game.setting.shows_awake:
            return tuple(self.batch.awake())
        return self.get_attr(name)

    @property  # type: ignore[misc]
    def np_random(self) -> Any:
        """Each copy's generator, as in a ``SyncVectorEnv``."""
        return self.get_attr("np_random")

    @property
    def np_random_seed(self) -> Any:
        """The seed of each copy's generator."""
        return self.get_attr("np_random_seed")

    def _final_info(self, over: Flags) -> dict[str, Any]:
        """The last observations and infos of episodes that are about to be reset."""
        observations = self.batch.observe()
        final = np.full(self.num_envs, None, object)
        for e in np.flatnonzero(over).tolist():
            final[e] = row_of(observations, e)
        return {
            "final_obs": final,
            "final_info": self._regret_info(over),
            "_final_obs": over.copy(),
            "_final_info": over.copy(),
        }

    def _regret_info(self, mask: Flags) -> Any:
        if not np.count_nonzero(mask):
            return {}
        return {"regret": np.where(mask, self.batch.regret(), 0.0), "_regret": mask.copy()}
