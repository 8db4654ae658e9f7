"""A loss process describes a problem's losses; a loss stream is one episode of it."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from fbg_gym.arrays import Arms, Floats, Losses, as_table
from fbg_gym.callables import Calls
from fbg_gym.kernels.hints import SCRATCH, scratch
from fbg_gym.kernels.jit import kernel
from fbg_gym.losses.regret import Ledger, ledger_for
from fbg_gym.seeding import Setup

LossKernel = Callable[[Floats, int, int, int], np.float32]
"""``loss(params, key, t, arm)``, compiled and pure. ``params`` is a 2-D float64 array."""
Filler = Callable[[Floats, int, int, Arms, Floats], None]


class LossStream(ABC):
    """The losses of one episode."""

    means: Floats | None = None
    """Each arm's mean loss, where it is known and constant."""
    calls: Calls | None = None
    """The user's function behind them, if there is one."""

    @abstractmethod
    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Losses | Floats]:
        """The loss of ``arm`` and the losses of ``arms`` in round t. Rounds come in order."""

    @abstractmethod
    def ledger(self) -> Ledger:
        """A ledger for the regret that suits these losses."""


class LossProcess(ABC):
    """The base of all loss processes. It holds no state: ``start`` gives each episode's."""

    n_arms: int | None = None
    horizon: int | None = None
    labels: Sequence[Hashable] | None = None
    match: str = "name"
    notes: tuple[str, ...] = ()
    iid: bool | None = None
    oblivious: bool = True
    independent_arms: bool | None = None
    """The losses of a round are independent of each other."""
    bounded: bool = True
    """Every loss lies in [0, 1]."""
    variance: float = 0.25
    """A loss less its mean is sub-Gaussian with this variance. Infinite if that is unknown."""

    @abstractmethod
    def start(self, setup: Setup) -> LossStream:
        """Draw an instance and return its losses."""

    def tables(self) -> list[Floats]:
        """The recorded data that all episodes are made from, which a model could learn by heart.

        By default, those of the processes that this one holds.
        """
        parts = [part for part in vars(self).values() if isinstance(part, LossProcess)]
        return [table for part in parts for table in part.tables()]


class KernelLosses(LossStream):
    """Losses that a compiled function gives for any round and arm, so the engine can run them."""

    def __init__(
        self, loss: LossKernel, params: Floats, setup: Setup, means: Floats | None = None
    ) -> None:
        self.loss = loss
        self.params = as_table(params)
        self.key = setup.noise_key
        self.n_arms = setup.n_arms
        self.means = means

    def play(self, t: int, arm: int, arms: Arms) -> tuple[float, Floats]:
        losses = np.empty(len(arms))
        return _player(self.loss)(self.params, self.key, t, arm, arms, losses), losses

    def rows(self, first: int, count: int) -> Losses:
        """All losses of ``count`` rounds, from round ``first`` on."""
        rows = np.empty((count, self.n_arms), np.float32)
        _row_filler(self.loss)(self.params, self.key, first, rows)
        return rows

    def ledger(self) -> Ledger:
        return ledger_for(self.means, self.n_arms, self.rows)


@functools.cache
def filler(loss: LossKernel) -> Filler:
    """The compiled loop that writes the losses of some arms in one round."""

    @kernel
    def fill(params: Floats, key: int, t: int, arms: Arms, out: Floats) -> None:
        if len(arms) < 8:
            for j in range(len(arms)):
                arm: Any = np.int64(np.uint32(arms[j]))  # Surely not below 0.
                out[j] = loss(params, key, t, arm)
            return
        room = scratch(np.float32)
        for start in range(0, len(arms), SCRATCH):
            count = min(SCRATCH, len(arms) - start)
            for j in range(count):
                arm = np.int64(np.uint32(arms[np.uint64(start + j)]))
                room[j] = loss(params, key, t, arm)
            for j in range(count):
                out[np.uint64(start + j)] = room[j]

    return fill


@functools.cache
def _player(loss: LossKernel) -> Callable[[Floats, int, int, int, Arms, Floats], float]:
    """One call for an env's step: it writes the revealed losses, and returns the one played."""

    @kernel
    def play(params: Floats, key: int, t: int, arm: int, arms: Arms, out: Floats) -> float:
        for j in range(len(arms)):
            out[j] = loss(params, key, t, np.int64(arms[j]))  # type: ignore[arg-type]
        return float(loss(params, key, t, arm))

    return play


@functools.cache
def _row_filler(loss: LossKernel) -> Callable[[Floats, int, int, Losses], None]:
    @kernel
    def fill_rows(params: Floats, key: int, first: int, out: Losses) -> None:
        for row in range(out.shape[0]):
            for arm in range(out.shape[1]):
                out[row, arm] = loss(params, key, first + row, arm)

    return fill_rows
