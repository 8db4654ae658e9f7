"""Turns a network's probabilities into arms, with the agent's random stream and never torch's."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from fbg_agents.core.agent import agent_rng
from fbg_agents.learned.scoring.envs import brief
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError

Rule = Callable[[Any, Flags, Flags | None], Floats]
"""Maps stacked observations, episode starts and playable arms to weights over the arms."""

_DRAWS_AT_ONCE = 64


def pick(weights: Floats, uniforms: Floats) -> Ints:
    """For each row, the arm at which the cumulative weight passes that share of the total."""
    cumulative = weights.cumsum(axis=1)
    if not np.isfinite(cumulative[:, -1]).all():
        raise InputError("The model's probabilities are not finite; its training has diverged.")
    arms: Ints = (cumulative[:, :-1] <= (uniforms * cumulative[:, -1])[:, None]).sum(axis=1)
    return arms


def normalised(weights: Floats) -> Floats:
    """Each row as probabilities."""
    probabilities: Floats = weights / weights.sum(axis=1, keepdims=True)
    return probabilities


class Draws:
    """One uniform number per run and round: those of ``agent_rng(seed).random()``."""

    def __init__(self, seeds: Iterable[int | None]) -> None:
        self._rngs = [agent_rng(seed) for seed in seeds]
        self._ahead: list[Floats] = []

    def next(self) -> Floats:
        """The numbers of the next round."""
        if not self._ahead:
            self._ahead = list(np.array([rng.random(_DRAWS_AT_ONCE) for rng in self._rngs]).T[::-1])
        return self._ahead.pop()


class LearnedPolicy:
    """A learned policy behind SB3's ``predict``. Row i has the random stream of ``seed + i``.

    Args:
        rule: If it has a memory, that is its attribute ``state``, which is None when fresh.
        horizon: The most rounds that an episode has.
    """

    def __init__(
        self, rule: Rule, space: gym.Space[Any], seed: int | None, horizon: int | None = None
    ) -> None:
        self._rule: Any = rule
        self._space, self._seed, self._horizon = space, seed, horizon
        self._draws, self._rounds = Draws([]), np.zeros(0, np.int64)

    def predict(
        self,
        observation: Any,
        state: Any = ...,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The next arm (or one per env), and the state of a recurrent model.

        As in SB3, ``state=None`` starts afresh, and so do the rows where ``episode_start`` is
        true. If ``state`` is left out, the model keeps its memory until the horizon is reached.
        ``deterministic`` is ignored: it is an option of the agent, so that replays agree.
        ``action_masks`` reaches a model that takes them, such as MaskablePPO.
        """
        batch, count, batched = _stacked(observation, self._space)
        starts = np.full(count, False if episode_start is None else episode_start, np.bool_)
        if count != len(self._rounds):
            first, self._rounds = self._seed, np.zeros(count, np.int64)
            self._draws = Draws(None if first is None else first + i for i in range(count))
            state = None if state is ... else state
        if state is ...:
            starts |= self._rounds == self._horizon
        elif hasattr(self._rule, "state"):
            self._rule.state = state
        starts |= state is None and not self._rounds.any()
        self._rounds = np.where(starts, 0, self._rounds) + 1
        masks = None if action_masks is None else np.reshape(action_masks, (count, -1))
        arms = pick(self._rule(batch, starts, masks), self._draws.next())
        return (arms if batched else arms[0]), getattr(self._rule, "state", None)


def _stacked(observation: Any, space: Any) -> tuple[Any, int, bool]:
    """The observation with a leading axis, the length of that axis, and whether it had one."""
    if isinstance(space, gym.spaces.Dict):
        if isinstance(observation, Mapping) and observation.keys() == space.keys():
            parts = {key: _stacked(observation[key], box) for key, box in space.items()}
            _, count, batched = next(iter(parts.values()))
            return {key: part[0] for key, part in parts.items()}, count, batched
    elif not isinstance(observation, tuple | Mapping):
        array = np.asarray(observation)
        if space.shape in (array.shape, array.shape[1:]):
            batched = array.shape != space.shape
            return (array, len(array), True) if batched else (array[None], 1, False)
    hint = " reset() returns (obs, info): pass obs." if isinstance(observation, tuple) else ""
    got = getattr(observation, "shape", type(observation).__name__)
    raise InputError(f"This policy reads observations from {brief(space)}, got {got}.{hint}")
