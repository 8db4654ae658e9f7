"""Which of the wrappers around an env can change what is played or seen."""

import sys
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

_PASSIVE = (
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.Autoreset,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.RecordVideo,
    gym.wrappers.RenderCollection,
    gym.wrappers.HumanRendering,
    gym.wrappers.FlattenObservation,
)


def wrappers_of(env: Any) -> Iterator[Any]:
    """The wrappers around whatever has the ``game``, outermost first."""
    while isinstance(env, gym.Wrapper) and not hasattr(env, "game"):
        yield env
        env = env.env


def is_passive(cls: type) -> bool:
    """Whether a wrapper class leaves the game, and what a learner knows of it, as they are.

    A class says so with ``passive = True``. Its subclasses have to say so again.
    """
    monitor = getattr(sys.modules.get("stable_baselines3.common.monitor"), "Monitor", None)
    return vars(cls).get("passive", cls in _PASSIVE or cls is monitor) is True
