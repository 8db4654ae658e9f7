"""Bernoulli losses whose means jump now and then."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fbg_gym.arguments import KeepsArguments
from fbg_gym.arrays import Floats, Ints
from fbg_gym.errors import InputError, check_int
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.labels import pandas_labels
from fbg_gym.limits import check_table_size
from fbg_gym.losses.checks import unit_array
from fbg_gym.losses.process import KernelLosses, LossProcess
from fbg_gym.losses.regret import DYNAMIC_REGRET, PSEUDO_REGRET, Ledger, Measure
from fbg_gym.seeding import Setup


class Piecewise(LossProcess, KeepsArguments):
    """Piecewise-stationary Bernoulli losses.

    Regret is against the best *fixed* arm by means, so a learner that follows the changes can
    have negative regret; results show dynamic regret beside it.
    String form: ``"piecewise:segments=4"``.

    Args:
        means: A segments x arms array. By default each episode draws it uniformly from [0, 1].
        segments: The number of segments, where nothing else gives it; 2 by default.
        changes: The last round of each segment but the final one. By default the segments are
            equally long.
    """

    iid = False

    def __init__(
        self,
        means: ArrayLike | None = None,
        *,
        segments: int | None = None,
        changes: Sequence[int] | None = None,
    ) -> None:
        self._means = None if means is None else unit_array("The means", means, ("segment", "arm"))
        self._changes = None
        counts = {} if segments is None else {"segments": check_int("segments", segments)}
        if self._means is not None:
            counts["means"], self.n_arms = self._means.shape
        if changes is not None:
            self._changes = [check_int("A change", t) for t in np.ravel(changes).tolist()]
            counts["changes"] = len(self._changes) + 1
            if np.any(np.diff(self._changes) <= 0):
                raise InputError(f"changes must increase, got {self._changes}.")
        if len(set(counts.values())) > 1:
            found = " but ".join(f"{name} gives {count}" for name, count in counts.items())
            raise InputError(f"The number of segments disagrees: {found}.")
        self._segments = next(iter(counts.values()), 2)
        if labels := pandas_labels(means):
            self.labels = labels

    def _reorder(self, columns: list[int]) -> None:
        self._means = None if self._means is None else self._means[:, columns]

    def start(self, setup: Setup) -> KernelLosses:
        count, horizon = self._segments, setup.horizon
        check_table_size("The table of means", count * setup.n_arms)
        changes = self._changes or [horizon * s // count for s in range(1, count)]
        if changes and changes[-1] >= horizon:
            raise InputError(f"The change at round {changes[-1]} is not before horizon={horizon}.")
        means = self._means
        if means is None:
            means = setup.instance_rng().random((count, setup.n_arms))
        return _Segments(_piecewise_loss, np.column_stack([means, [*changes, horizon]]), setup)


class _Segments(KernelLosses):
    """Each row of ``params`` holds a segment's means and then its last round."""

    def ledger(self) -> Ledger:
        return _SegmentLedger(self.params)


class _SegmentLedger(Ledger):
    """Pseudo-regret against the best fixed arm, with dynamic regret beside it."""

    kind = PSEUDO_REGRET

    def __init__(self, params: Floats) -> None:
        self._params, self._rounds = params, 0
        self._least = params[:, :-1].min(axis=1)
        self._totals = np.zeros(params.shape[1] - 1)
        self._sums = np.zeros(2)
        self.batch = min(self.batch, max(1, 2**24 // len(self._totals)))

    def add(self, actions: Ints) -> Floats:
        if len(actions) and not 0 <= actions.min() <= actions.max() < len(self._totals):
            raise IndexError("An action is no arm.")
        regrets = np.empty((2, len(actions)))
        _score(self._params, self._least, self._rounds, actions, self._totals, self._sums, regrets)
        self._rounds = self._rounds + len(actions)
        self._dynamic = regrets[1]
        fixed: Floats = regrets[0]
        return fixed

    def measures(self) -> dict[str, Measure]:
        return {DYNAMIC_REGRET: Measure(lambda: self._dynamic, ("t",), shown=True)}

    def best_arm(self) -> int:
        return int(self._totals.argmin())


@kernel
def _score(
    params: Floats,
    least: Floats,
    done: int,
    actions: Ints,
    totals: Floats,
    sums: Floats,
    regrets: Floats,
) -> None:
    """Write both regrets after each round. ``sums`` carries the means paid, and their gaps."""
    segment = 0
    paid = sums[0]
    gaps = sums[1]
    for i in range(len(actions)):
        while segment < len(params) - 1 and params[segment, -1] <= done + i:
            segment += 1
        mean, best = params[segment, actions[i]], np.inf
        paid, gaps = paid + mean, gaps + (mean - least[segment])
        for arm in range(len(totals)):
            totals[arm] += params[segment, arm]
            best = min(best, totals[arm])
        regrets[0, i], regrets[1, i] = paid - best, gaps
    sums[0], sums[1] = paid, gaps


@kernel
def _piecewise_loss(params: Floats, key: int, t: int, arm: int) -> np.float32:
    low, high = 0, len(params) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if params[middle, -1] < t else (low, middle)
    return np.float32(unit(fold(fold(key, t), arm)) < params[low, arm])
