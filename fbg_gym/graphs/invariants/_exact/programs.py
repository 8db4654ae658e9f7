"""Covering programs: minimise sum(x), where each row's entries of x add up to its need."""

import math
import warnings
from typing import Any

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact import highs_process, highs_worker
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.graphs.invariants._greedy import round_up

_SMALL_LP = 5_000
"""Entries up to which a linear program takes milliseconds, and is solved in this process."""
_ENTRIES_PER_SECOND = 40_000
"""With less time than this implies, HiGHS does not get past the root of an integer program."""


def relax(rows: Rows, need: Floats, n: int, goal: int, clock: Clock) -> tuple[Floats, float]:
    """A nearly feasible fractional x and a lower bound, by primal-dual gradient steps.

    Any prices y >= 0 on the rows prove a bound, so unlike HiGHS it can stop at any step.
    """
    covers = _sparse.matrix(rows, n)
    back = covers.T
    x = np.zeros(n)
    y = np.zeros(len(need))
    bound = 0.0
    x_step = 1 / np.bincount(rows.indices, minlength=n).clip(1)
    y_step = 1 / _sparse.lengths(rows)
    for _ in range(100 + min(2 * n, 3_000)):
        if clock.expired or round_up(bound) >= goal:
            break
        cost = 1 - back @ y
        bound = max(bound, float((need * y).sum() + cost.clip(None, 0).sum()))
        old, x = x, (x - x_step * cost).clip(0, 1)
        y = (y + y_step * (need - covers @ (2 * x - old))).clip(0)
    return x, bound


def worth_trying(rows: Rows, clock: Clock, *, whole: bool) -> bool:
    """Whether HiGHS has a chance in the time left."""
    rate = _ENTRIES_PER_SECOND * (1 if whole else 10)
    return clock.left >= max(highs_process.SHORTEST_RUN, len(rows.indices) / rate)


def solve(
    rows: Rows, need: Floats, n: int, clock: Clock, *, whole: bool = True
) -> tuple[Floats | None, float]:
    """The best x that HiGHS finds in time, if any, and the lower bound that it proves."""
    covers = _sparse.matrix(rows, n)
    function = "milp" if whole else "linprog"
    keywords = _keywords(covers, need, whole)
    result = None
    if not whole and covers.nnz <= _SMALL_LP:
        result = highs_worker.solve(function, keywords, math.inf)
    elif worth_trying(rows, clock, whole=whole):
        try:
            result = highs_process.solve_in_child(function, keywords, clock)
        except highs_process.CHILD_FAILURES as error:
            message = f"The process that runs HiGHS failed ({error!r}), so the bounds may be loose."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    if result is None:
        return None, 0.0
    if whole:
        return result["x"], max(result["mip_dual_bound"] or 0.0, 0.0)
    return (result["x"], result["fun"]) if result["success"] else (None, 0.0)


def _keywords(covers: Any, need: Floats, whole: bool) -> dict[str, Any]:
    """SciPy's arguments to minimise sum(x), with covers @ x >= need and 0 <= x <= 1."""
    ones = np.ones(covers.shape[1])
    if whole:
        return {
            "c": ones,
            "constraints": (covers, need, np.inf),
            "integrality": ones,
            "bounds": (0, 1),
            "options": {"mip_rel_gap": 0},
        }
    method = "highs-ipm" if len(ones) > 500 else "highs-ds"
    return {"c": ones, "A_ub": -covers, "b_ub": -need, "bounds": (0, 1), "method": method}
