"""The wrappers of single envs."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from fbg_gym.errors import InputError


class FlatObservation(gym.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Joins the keys of the observation, in alphabetical order, into one float32 box.

    Use it with a library or a policy that takes no Dict. A box passes through as it is.

    >>> env = FlatObservation(gym.make("FeedbackGraph-Hidden-v0"))
    >>> env.observation_space
    Box(0.0, 1.0, (31,), float32)
    """

    passive = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        check_single("FlatObservation", env)
        RecordConstructorArgs.__init__(self)
        gym.ObservationWrapper.__init__(self, env)
        self.observation_space = flat_space(env.observation_space)

    def observation(self, observation: Any) -> Any:
        """The flat form of an observation."""
        return flatten(observation)


class RegretReward(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """For training only: the reward is minus the regret that the round added.

    An episode's rewards then sum to minus its regret. With constant means, the reward is minus
    the played arm's gap, which has none of the noise of its loss. The best policy is the same,
    as long as the losses do not react to the learner, and it is much easier to find.

    The reward uses the true means, so never feed it to a policy. The wrapper turns on
    ``oracle_info`` and leaves observations as they are. ``compare`` scores regret on its own and
    reads no reward.
    """

    passive = True

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        check_single("RegretReward", env)
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        enable_oracle(env.unwrapped)
        self._regret = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        self._regret = 0.0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an arm."""
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = self._regret - info["regret"]
        self._regret = 0.0 if terminated or truncated else info["regret"]  # Autoreset may follow.
        return observation, reward, terminated, truncated, info


def check_single(name: str, env: object) -> None:
    """Refuse a vector env."""
    if isinstance(env, gym.vector.VectorEnv):
        raise InputError(f"{env} is a vector env; use fbg_gym.wrappers.vector.{name}.")


def enable_oracle(env: Any) -> None:
    """Make a bare env report its regret on every step."""
    if not hasattr(env, "oracle_info"):
        raise InputError(f"RegretReward needs a feedback-graph env, got {env}.")
    env.oracle_info = True


def flat_space(space: Any) -> Any:
    """The space of flattened observations."""
    if not isinstance(space, gym.spaces.Dict):
        return space
    boxes: Any = space.spaces
    low = flatten({key: box.low for key, box in boxes.items()})
    return gym.spaces.Box(low, flatten({key: box.high for key, box in boxes.items()}))


def flatten(observation: Any) -> Any:
    """Join a Dict of 1-D boxes, or of stacks of them."""
    if not isinstance(observation, Mapping):
        return observation
    parts = [observation[key] for key in sorted(observation)]
    return np.concatenate(parts, axis=-1, dtype=np.float32)
