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

    Losses and graphs that are compiled functions of the round are looked up when asked for, if
    every rule can say what it adds to them. Anything else is played again round by round, which
    is right for every setting.
    """

    def __init__(self, episode: Any) -> None:
        self.episode = episode
        self._n_arms = episode.game.n_arms
        self._first = 1
        self._arms = np.zeros(0, np.int64)

    def follow(self, actions: Ints) -> None:
        """Go on to the next block. An action that is no arm ends a run, and plays no round."""
        self._first += len(self._arms)
        self._arms = actions[actions < self._n_arms]
        self._count = len(actions)
        self._stepped: tuple[Floats, Ints] | None = None
        self._fees = self._block_fees()
        if self._fees is None:
            self._step()

    def paid(self) -> Floats:
        """What the learner paid in each round of the block."""
        if self._fees is None:
            return self._step()[0]
        losses = self.episode.losses
        paid = np.zeros(self._count)
        _payer(losses.loss)(losses.params, losses.key, self._first, self._arms, paid)
        paid[: len(self._arms)] += self._fees
        return paid

    def seen(self) -> Ints:
        """How often the block revealed each arm. Ask after every block, or after none."""
        if self._fees is None or not isinstance(self.episode.graphs, StoredGraphs | KernelGraphs):
            return self._step()[1]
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

    def _block_fees(self) -> Floats | float | None:
        """What the rules add to the block's losses; None if the rounds must be played again."""
        episode = self.episode
        if not isinstance(episode, Episode) or not isinstance(episode.losses, KernelLosses):
            return None
        total: Floats | float = 0.0
        for rule in episode.rules if len(self._arms) else ():
            fees = rule.fees(self._arms)
            if fees is None:
                return None
            total = total + fees
        return total

    def _step(self) -> tuple[Floats, Ints]:
        """Play the block round by round, once. Returns what was paid, and what was revealed."""
        if self._stepped is None:
            paid = np.zeros(self._count)
            seen = np.zeros(self._n_arms, np.int64)
            by_arm = isinstance(self.episode, Episode)
            for i, arm in enumerate(self._arms.tolist()):
                feedback, paid[i] = self.episode.play(arm)
                if by_arm:
                    seen[feedback.arms] += 1
            self._stepped = paid, seen
        return self._stepped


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
