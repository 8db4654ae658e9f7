"""Ledgers: they turn the arms that were played into regret against the best fixed arm.

Sums run in the order of the rounds, so the result does not depend on how rounds are batched.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fbg_gym.arrays import Floats, Ints
from fbg_gym.kernels.jit import kernel

PSEUDO_REGRET = "pseudo-regret"
HINDSIGHT_REGRET = "regret in hindsight"
DYNAMIC_REGRET = "dynamic-regret"
"""The metric of regret against each round's best arm. Most ledgers' regret is just that."""


class Measure(NamedTuple):
    """A metric that a ledger keeps besides regret, and that ``compare`` can record.

    Attributes:
        read: Gives its value. For a curve, that is one number for each of the rounds just added,
            and it is called once after every ``add``. Any other is read when the run ends.
        axes: ``("t",)`` for a curve, ``("arm",)`` for a number per arm, or ``()`` for one number.
            A summary takes True and False for the trials of a frequency.
        shown: Record it unasked, and show it beside regret in summaries.
        more_is_better: Whether a larger value is the better one. Tuning, tables and the worst run
            follow it.
    """

    read: Callable[[], ArrayLike]
    axes: tuple[str, ...] = ()
    shown: bool = False
    more_is_better: bool = False


class Ledger(ABC):
    """The running regret of one episode."""

    kind: str
    """The name of the regret, which tables and plots show."""
    batch: int = 2**16
    """The most rounds to add at once."""

    @abstractmethod
    def add(self, actions: Ints) -> Floats:
        """Score the next rounds, and return the regret after each of them."""

    def measures(self) -> dict[str, Measure]:
        """Its further metrics, by name."""
        return {}

    def best_arm(self) -> int | None:
        """The fixed arm that the regret so far is measured against, if there is one."""
        return None


class GapLedger(Ledger):
    """Pseudo-regret for constant means: the sum of the gaps of the arms played.

    Attributes:
        gaps: Each arm's mean less the least mean.
    """

    kind = PSEUDO_REGRET

    def __init__(self, means: Floats) -> None:
        self.gaps = means - means[means.argmin()]  # Quicker than min() on a few arms.
        self._total = 0.0

    def add(self, actions: Ints) -> Floats:
        regret = np.empty(len(actions))
        self._total = _add_gaps(self.gaps, actions, self._total, regret)
        return regret

    def best_arm(self) -> int:
        return int(self.gaps.argmin())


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
        self._dynamic = 0.0

    def add(self, actions: Ints) -> Floats:
        rows = self._rows(self._rounds + 1, len(actions))
        regret = np.empty(len(actions))
        self._paid = _add_rows(rows, actions, self._paid, self._totals, regret)
        self._rounds, self._latest = self._rounds + len(actions), (rows, actions)
        return regret

    def measures(self) -> dict[str, Measure]:
        return {DYNAMIC_REGRET: Measure(self._dynamic_regret, ("t",))}

    def best_arm(self) -> int:
        return int(self._totals.argmin())

    def _dynamic_regret(self) -> Floats:
        rows, actions = self._latest
        regret = np.empty(len(actions))
        self._dynamic = _add_round_gaps(rows, actions, self._dynamic, regret)
        return regret


def ledger_for(
    means: Floats | None, n_arms: int, rows: Callable[[int, int], NDArray[Any]]
) -> Ledger:
    """Pseudo-regret if there are constant ``means``, else regret in hindsight on ``rows``."""
    if means is not None:
        return GapLedger(means)
    return RowLedger(HINDSIGHT_REGRET, n_arms, rows)


@functools.partial(kernel, boundscheck=True)
def _add_gaps(gaps: Floats, actions: Ints, total: float, regret: Floats) -> float:
    for t in range(len(actions)):
        total += gaps[np.uint64(actions[t])]
        regret[t] = total
    return total


@functools.partial(kernel, boundscheck=True)
def _add_rows(rows: Floats, actions: Ints, paid: float, totals: Floats, regret: Floats) -> float:
    for t in range(len(actions)):
        paid += np.float64(rows[t, actions[t]])
        best = np.inf
        for arm in range(len(totals)):
            totals[arm] += rows[t, arm]
            best = min(best, totals[arm])
        regret[t] = paid - best
    return paid


@functools.partial(kernel, boundscheck=True)
def _add_round_gaps(rows: Floats, actions: Ints, total: float, regret: Floats) -> float:
    for t in range(len(actions)):
        best = rows[t, 0]
        for arm in range(1, rows.shape[1]):
            best = min(best, rows[t, arm])
        total += np.float64(rows[t, actions[t]]) - np.float64(best)
        regret[t] = total
    return total
