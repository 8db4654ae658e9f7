"""Ledgers: they turn the arms that were played into regret against the best fixed arm.

Sums run in the order of the rounds, so the result does not depend on how rounds are batched.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_gym._arrays import Floats, Ints

PSEUDO_REGRET = "pseudo-regret"
HINDSIGHT_REGRET = "regret in hindsight"


class Ledger(ABC):
    """The running regret of one episode."""

    kind: str
    """The name of the regret, which tables and plots show."""
    batch: int = 2**16
    """The most rounds to add at once."""

    @abstractmethod
    def add(self, actions: Ints) -> Floats:
        """Score the next rounds, and return the regret after each of them."""


class GapLedger(Ledger):
    """Pseudo-regret for constant means: the sum of the gaps of the arms played."""

    kind = PSEUDO_REGRET

    def __init__(self, means: Floats) -> None:
        self._gaps = means - means.min()
        self._total = 0.0

    def add(self, actions: Ints) -> Floats:
        gaps = self._gaps[actions]
        gaps[0] += self._total
        regret: Floats = np.cumsum(gaps, out=gaps)
        self._total = regret[-1]
        return regret


class RowLedger(Ledger):
    """Regret against the arm with the least total so far, for losses or means that change.

    Args:
        kind: The name of the regret.
        n_arms: The number of arms.
        rows: Gives the rounds x arms block of ``count`` rounds from round ``first`` on.
    """

    def __init__(self, kind: str, n_arms: int, rows: Callable[[int, int], NDArray[Any]]) -> None:
        self.kind = kind
        self.batch = max(1, 2**17 // n_arms)
        self._rows = rows
        self._rounds = 0
        self._paid = 0.0
        self._totals = np.zeros(n_arms)

    def add(self, actions: Ints) -> Floats:
        totals = np.array(self._rows(self._rounds + 1, len(actions)), np.float64)
        paid = totals[np.arange(len(actions)), actions]
        paid[0] += self._paid
        totals[0] += self._totals
        np.cumsum(paid, out=paid)
        np.cumsum(totals, axis=0, out=totals)
        self._rounds += len(actions)
        self._paid, self._totals = paid[-1], totals[-1].copy()
        regret: Floats = paid - totals.min(axis=1)
        return regret
