"""Turns a network's probabilities into arms, with the agent's random stream and never torch's."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fbg_agents.core.agent import agent_rng
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError

BatchPolicy = Callable[[Any, Flags, Flags | None], Floats]
"""Maps stacked observations, episode starts and action masks to weights over the actions."""

_DRAWS_AT_ONCE = 256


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
    """The uniform numbers of several runs: those of each ``agent_rng(seed).random()``."""

    def __init__(self, seeds: Iterable[int | None]) -> None:
        self._rngs = [agent_rng(seed) for seed in seeds]
        self._all = np.arange(len(self._rngs))
        self._ahead = np.zeros((len(self._rngs), _DRAWS_AT_ONCE))
        self._used = np.full(len(self._rngs), _DRAWS_AT_ONCE)

    def next(self, runs: Ints | None = None) -> Floats:
        """The next number of each run, or of each of ``runs``."""
        runs = self._all if runs is None else runs
        for run in runs[self._used[runs] == _DRAWS_AT_ONCE].tolist():
            self._rngs[run].random(out=self._ahead[run])
            self._used[run] = 0
        places = self._used[runs]
        self._used[runs] = places + 1
        uniforms: Floats = self._ahead[runs, places]
        return uniforms
