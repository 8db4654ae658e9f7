"""The envs in which a policy is scored: one episode for each seed, side by side.

The episodes may end at different times. One that has ended keeps its last observation, and its
action is ignored. A policy's wrappers get no reward or info that a learner may not know.
"""

import copy
import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.envs.env import FeedbackGraphEnv
from fbg_gym.envs.vector.batch import Batch, batchable
from fbg_gym.errors import InputError
from fbg_gym.wrappers.single import FlatObservation, RegretReward, flat_space, flatten

Wrapper = Callable[[Any], Any]


def check_wrappers(name: str, wrappers: Any) -> list[Wrapper]:
    """``wrappers`` as a list, if it is a callable or a sequence of them."""
    listed = list(wrappers) if isinstance(wrappers, list | tuple) else [wrappers]
    if not all(map(callable, listed)):
        raise InputError(
            f"{name} must be a list of wrapper classes or functions of an env, such as "
            f"[FlatObservation], got {wrappers!r}."
        )
    return listed


def for_scoring(wrappers: Any) -> list[Wrapper]:
    """The wrappers that a policy trained with, less ``RegretReward``."""
    return [wrap for wrap in check_wrappers("wrappers", wrappers or ()) if wrap is not RegretReward]


def brief(space: gym.Space[Any]) -> str:
    """A space as messages show it, without its arrays of bounds."""
    return re.sub(r"\[[^()]*\]", "[...]", str(space))


class Arena(ABC):
    """One episode for each seed.

    Attributes:
        observation_space: That of one env, with its wrappers.
        action_space: Likewise.
        over: Which episodes have ended.
        played: What the last step played in the game itself, or -1 where it had ended.
        withheld: In which episodes a reward was replaced by 0, because it held a hidden loss.
    """

    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    played: Ints

    def __init__(self, seeds: Sequence[int]) -> None:
        self.seeds = list(seeds)
        self.over: Flags = np.zeros(len(seeds), np.bool_)
        self.withheld: Flags = np.zeros(len(seeds), np.bool_)

    @abstractmethod
    def reset(self) -> Any:
        """Start the episodes, and return their stacked observations."""

    @abstractmethod
    def step(self, actions: Ints) -> tuple[Any, Floats]:
        """Play a round, and return the stacked observations and the rewards."""

    @abstractmethod
    def regret(self) -> Floats:
        """Each episode's regret so far."""

    def masks(self) -> Flags | None:
        """The playable actions, if the env or a wrapper has ``action_masks``."""
        return None


def arena_of(env: gym.Env[Any, Any], seeds: Sequence[int], wrappers: Sequence[Wrapper]) -> Arena:
    """An arena of copies of ``env``, stepped in one compiled call if that comes to the same."""
    bare = batchable(env)
    if bare is not None and all(wrap is FlatObservation for wrap in wrappers):
        return _Native(bare, seeds, flat=bool(wrappers))
    return _Singles(env, seeds, wrappers)


class _Native(Arena):
    def __init__(self, env: FeedbackGraphEnv, seeds: Sequence[int], *, flat: bool) -> None:
        super().__init__(seeds)
        self._batch, self._flat, space = Batch(env, len(seeds)), flat, env.observation_space
        self.observation_space = flat_space(space) if flat else space
        self.action_space = env.action_space

    def reset(self) -> Any:
        self._batch.reset(range(len(self.seeds)), [*self.seeds])
        return self._observe()

    def step(self, actions: Ints) -> tuple[Any, Floats]:
        rewards = self._batch.step(actions)
        self.played, self.over, known = actions, self._batch.over, self._batch.saw_own_loss()
        self.withheld |= ~known
        return self._observe(), np.where(known, rewards, 0.0)

    def regret(self) -> Floats:
        return self._batch.regret()

    def _observe(self) -> Any:
        return flatten(self._batch.observe()) if self._flat else self._batch.observe()


class _Singles(Arena):
    def __init__(self, env: Any, seeds: Sequence[int], wrappers: Sequence[Wrapper]) -> None:
        super().__init__(seeds)
        if not env.has_wrapper_attr("running_regret"):
            raise InputError("the env has no running_regret(), by which a policy is scored")
        shared = env.get_wrapper_attr("game"), env.unwrapped.spec
        self._guards = [_Guard(copy.deepcopy(env, {id(it): it for it in shared})) for _ in seeds]
        self._envs: list[Any] = [
            functools.reduce(lambda inner, wrap: wrap(inner), wrappers, guard)
            for guard in self._guards
        ]
        first = self._envs[0]
        _check_layers(first)
        self.observation_space, self.action_space = first.observation_space, first.action_space
        self._masked = first.has_wrapper_attr("action_masks")

    def reset(self) -> Any:
        pairs = zip(self._envs, self.seeds, strict=True)
        self._seen, self._t = [env.reset(seed=seed)[0] for env, seed in pairs], 0
        for guard, seed in zip(self._guards, self.seeds, strict=True):
            if guard.seeds != [seed] or guard.t:
                raise InputError("A wrapper changes how an episode starts; leave it out.")
        return self._stacked()

    def step(self, actions: Ints) -> tuple[Any, Floats]:
        self._t += 1
        self.played, rewards = np.full(len(actions), -1), np.zeros(len(actions))
        for e in np.flatnonzero(~self.over).tolist():
            self._seen[e], rewards[e], terminated, truncated, _ = self._envs[e].step(actions[e])
            guard = self._guards[e]
            if guard.t != self._t or guard.over != (terminated or truncated):
                raise InputError("A wrapper changes the length of an episode; leave it out.")
            self.played[e], self.over[e] = guard.action, guard.over
            self.withheld[e] = guard.withheld
        return self._stacked(), rewards

    def regret(self) -> Floats:
        return np.array([guard.get_wrapper_attr("running_regret")() for guard in self._guards])

    def masks(self) -> Flags | None:
        if not self._masked:
            return None
        return np.array([env.get_wrapper_attr("action_masks")() for env in self._envs], np.bool_)

    def _stacked(self) -> Any:
        stack: Any = create_empty_array(self.observation_space, len(self._seen))
        return concatenate(self.observation_space, self._seen, stack)


class _Guard(gym.Wrapper[Any, Any, Any, Any]):
    """Lies under a policy's wrappers. It notes what they play, and keeps hidden losses hidden."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._always_seen = env.get_wrapper_attr("game").facts.self_loops
        self.seeds: list[int | None] = []
        self.t, self.action, self.over, self.withheld = 0, -1, False, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self.seeds, self.t = [*self.seeds, seed], 0
        return self.env.reset(seed=seed, options=options)[0], {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.t, self.action, self.over = self.t + 1, int(action), bool(terminated or truncated)
        revealed = getattr(getattr(self.unwrapped, "feedback", None), "arms", ())
        if reward and not self._always_seen and self.action not in revealed:
            reward, self.withheld = 0.0, True
        return observation, reward, terminated, truncated, {}


def _check_layers(env: Any) -> None:
    while isinstance(env, gym.Wrapper):
        if isinstance(env, RegretReward):
            raise InputError("one of its wrappers adds RegretReward, which is for training only")
        if isinstance(env, gym.wrappers.NormalizeObservation) and env.update_running_mean:
            raise InputError(
                "its NormalizeObservation would start from no statistics. Give a function that "
                "sets its obs_rms to that of training, and its update_running_mean to False"
            )
        env = env.env
