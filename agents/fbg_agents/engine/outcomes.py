"""What a block of actions paid and revealed, worked out after it was played."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.game import Episode
from fbg_gym.graphs.process import KernelGraphs, RowFiller, StoredGraphs, row_filler
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.process import KernelLosses, LossKernel


class Replay:
    """Follows the actions of a run in a fresh ``episode`` of the same seed.

    Losses and graphs that are compiled functions of the round are looked up when asked for.
    Anything else is played again round by round, which is right for every setting.
    """

    def __init__(self, episode: Any) -> None:
        self.episode, self._n_arms = episode, episode.game.n_arms
        self._lazy = (
            isinstance(episode, Episode)
            and not episode.rules
            and isinstance(episode.losses, KernelLosses)
            and isinstance(episode.graphs, StoredGraphs | KernelGraphs)
        )
        self._first, self._arms = 1, np.zeros(0, np.int64)

    def follow(self, actions: Ints) -> None:
        """Go on to the next block. An action that is no arm ends a run, and plays no round."""
        self._first += len(self._arms)
        self._arms = actions[actions < self._n_arms]
        self._count = len(actions)
        if self._lazy:
            return
        self._paid = np.zeros(len(actions))
        self._seen = np.zeros(self._n_arms, np.int64)
        by_arm = isinstance(self.episode, Episode)
        for i, arm in enumerate(self._arms.tolist()):
            feedback, self._paid[i] = self.episode.play(arm)
            if by_arm:
                self._seen[feedback.arms] += 1

    def paid(self) -> Floats:
        """What the learner paid in each round of the block."""
        if not self._lazy:
            return self._paid
        losses, paid = self.episode.losses, np.zeros(self._count)
        _payer(losses.loss)(losses.params, losses.key, self._first, self._arms, paid)
        return paid

    def seen(self) -> Ints:
        """How often the block revealed each arm."""
        if not self._lazy:
            return self._seen
        graphs = self.episode.graphs
        k = self._n_arms
        seen = np.zeros(self._n_arms, np.int64)
        if isinstance(graphs, KernelGraphs):
            count = _counter(row_filler(graphs.edge))
            count(graphs.params, graphs.key, self._first, self._arms, np.empty(k, np.int32), seen)
            return seen
        turns = (self._first - 1 + np.arange(len(self._arms))) % len(graphs.graphs)
        indptr, indices = graphs.rows
        for row, times in zip(*np.unique(turns * k + self._arms, return_counts=True), strict=True):
            seen[indices[indptr[row] : indptr[row + 1]]] += times
        return seen


@functools.cache
def _payer(loss: LossKernel) -> Callable[[Floats, int, int, Ints, Floats], None]:
    @kernel
    def pay(params: Floats, key: int, first: int, arms: Ints, paid: Floats) -> None:
        for i in range(len(arms)):
            paid[i] = loss(params, key, first + i, arms[i])

    return pay


@functools.cache
def _counter(fill_row: RowFiller) -> Callable[[Floats, int, int, Ints, Any, Ints], None]:
    @kernel
    def count(params: Floats, key: int, first: int, arms: Ints, row: Any, seen: Ints) -> None:
        for i in range(len(arms)):
            for j in range(fill_row(params, key, first + i, arms[i], len(seen), row)):
                seen[row[j]] += 1

    return count
