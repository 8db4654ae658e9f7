"""Rebuilds ``observation="stats"`` from the rounds that a learner is shown."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arrays import Bits, Flags, Floats, Ints, Losses
from fbg_gym.envs.stats import Stats, initial_stats, record_all, record_round
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Feedback


class RunningStats:
    """The statistics of one or more copies of a problem.

    Attributes:
        table: A row for each copy, laid out as ``envs.stats`` says, without a graph.
        rounds: The number of rounds that each copy has played.
    """

    def __init__(self, n_copies: int, n_arms: int, horizon: int) -> None:
        self._horizon = horizon
        self._initial = initial_stats(n_arms)
        self._sums = np.zeros((n_copies, n_arms, 2))
        self.table = np.tile(self._initial, (n_copies, 1))
        self.rounds = np.zeros(n_copies, np.int64)

    def clear(self, copies: Ints | Flags) -> None:
        """Forget all that these copies have seen."""
        self._sums[copies] = 0
        self.table[copies] = self._initial
        self.rounds[copies] = 0

    def add(self, feedback: Feedback) -> None:
        """Add a round of the only copy. Its losses are rounded as in an observation."""
        losses: Any = feedback.losses.astype(np.float32)
        progress = feedback.t / self._horizon
        record_round(self._sums[0], self.table[0], feedback.arms, losses, progress)
        self.rounds[0] = feedback.t

    def add_all(self, observed: ArrayLike, losses: ArrayLike, active: Flags) -> None:
        """Add a round of each active copy, given as in their stacked round observations."""
        observed = np.ascontiguousarray(observed, np.int8)
        losses = np.ascontiguousarray(losses, np.float32)
        if not observed.shape == losses.shape == self._sums.shape[:2]:
            raise ValueError(f"Expected rounds of shape {self._sums.shape[:2]}, got {losses.shape}")
        _add_all(self._sums, self.table, self.rounds, self._horizon, active, observed, losses)


@kernel
def _add_all(
    sums: Floats,
    table: Stats,
    rounds: Ints,
    horizon: int,
    active: Flags,
    observed: Bits,
    losses: Losses,
) -> None:
    record_all(sums, table, active, observed, losses)
    for e in range(len(rounds)):
        if active[e]:
            rounds[e] += 1
            table[e, -1] = rounds[e] / horizon
