"""The envs in which a policy is scored: one episode for each seed, side by side.

The episodes may end at different times. One that has ended keeps its last observation, and its
action is ignored. A policy's wrappers get no reward or info that a learner may not know.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from fbg_agents.learned.batches import WrappedBatch, batch_of
from fbg_agents.learned.wrapping import Wrapper, check_wrappers, layers_of, wrapped
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError
from fbg_gym.wrappers import RegretReward


def for_scoring(wrappers: Any) -> list[Wrapper]:
    """The wrappers that a policy trained with, less ``RegretReward``."""
    return [wrap for wrap in check_wrappers("wrappers", wrappers or ()) if wrap is not RegretReward]


class ScoringEnvs(ABC):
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

    @abstractmethod
    def slot_arms(self) -> Ints | None:
        """Episodes x slots: the arms that the actions would play, if the arms are ranked."""

    def masks(self) -> Flags | None:
        """The playable actions, if the env or a wrapper has ``action_masks``."""
        return None


def scoring_envs(
    env: gym.Env[Any, Any], seeds: Sequence[int], wrappers: Sequence[Wrapper]
) -> ScoringEnvs:
    """Copies of ``env`` under ``wrappers``, stepped in compiled calls if that comes to the same."""
    batch = batch_of(env, wrappers, len(seeds))
    if batch is None or RegretReward in batch.wrappers:
        return _SingleEnvs(env, seeds, wrappers)
    return _NativeEnvs(batch, seeds)


class _NativeEnvs(ScoringEnvs):
    def __init__(self, batch: WrappedBatch, seeds: Sequence[int]) -> None:
        super().__init__(seeds)
        self._batch = batch
        self._always_seen = batch.bare.game.facts.self_loops
        self.observation_space = batch.observation_space
        self.action_space = batch.action_space

    def reset(self) -> Any:
        self._batch.reset(self.seeds)
        return self._batch.observe()

    def step(self, actions: Ints) -> tuple[Any, Floats]:
        batch = self._batch
        rewards = batch.step(actions)
        self.played = batch.arms
        self.over = batch.core.over
        if not self._always_seen:
            hidden = ~batch.core.saw_own_loss()
            self.withheld |= hidden
            rewards[hidden] = 0.0
        return batch.observe(), rewards

    def regret(self) -> Floats:
        return self._batch.core.regret()

    def slot_arms(self) -> Ints | None:
        ranking = self._batch.ranking
        return None if ranking is None else ranking.listed


class _SingleEnvs(ScoringEnvs):
    def __init__(self, env: Any, seeds: Sequence[int], wrappers: Sequence[Wrapper]) -> None:
        super().__init__(seeds)
        if not env.has_wrapper_attr("running_regret"):
            raise InputError("the env has no running_regret(), by which a policy is scored")
        shared = env.get_wrapper_attr("game"), env.unwrapped.spec
        self._guards = [_Guard(copy.deepcopy(env, {id(it): it for it in shared})) for _ in seeds]
        self._envs = [wrapped(guard, wrappers) for guard in self._guards]
        first = self._envs[0]
        _check_layers(first)
        self.observation_space = first.observation_space
        self.action_space = first.action_space
        self._masked = first.has_wrapper_attr("action_masks")
        self._ranked = first.has_wrapper_attr("ranking")

    def reset(self) -> Any:
        pairs = zip(self._envs, self.seeds, strict=True)
        self._seen = [env.reset(seed=seed)[0] for env, seed in pairs]
        self._t = 0
        for guard, seed in zip(self._guards, self.seeds, strict=True):
            if guard.seeds != [seed] or guard.t:
                raise InputError("A wrapper changes how an episode starts; leave it out.")
        return self._stacked()

    def step(self, actions: Ints) -> tuple[Any, Floats]:
        self._t += 1
        self.played = np.full(len(actions), -1)
        rewards = np.zeros(len(actions))
        for e in np.flatnonzero(~self.over).tolist():
            self._seen[e], rewards[e], terminated, truncated, _ = self._envs[e].step(actions[e])
            guard = self._guards[e]
            if guard.t != self._t or guard.over != (terminated or truncated):
                raise InputError("A wrapper changes the length of an episode; leave it out.")
            self.played[e] = guard.action
            self.over[e] = guard.over
            self.withheld[e] = guard.withheld
        return self._stacked(), rewards

    def regret(self) -> Floats:
        return np.array([guard.get_wrapper_attr("running_regret")() for guard in self._guards])

    def slot_arms(self) -> Ints | None:
        if not self._ranked:
            return None
        return np.array([env.get_wrapper_attr("slot_arms") for env in self._envs])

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
        self.t = 0
        self.action = -1
        self.over = False
        self.withheld = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self.seeds.append(seed)
        self.t = 0
        return self.env.reset(seed=seed, options=options)[0], {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        self.t += 1
        self.action = int(action)
        self.over = bool(terminated or truncated)
        revealed = getattr(getattr(self.unwrapped, "feedback", None), "arms", ())
        if reward and not self._always_seen and self.action not in revealed:
            reward = 0.0
            self.withheld = True
        return observation, reward, terminated, truncated, {}


def _check_layers(env: Any) -> None:
    for layer in layers_of(env):
        if isinstance(layer, RegretReward):
            raise InputError("one of its wrappers adds RegretReward, which is for training only")
        if isinstance(layer, gym.wrappers.NormalizeObservation) and layer.update_running_mean:
            raise InputError(
                "its NormalizeObservation would start from no statistics. Give a function that "
                "sets its obs_rms to that of training, and its update_running_mean to False"
            )
