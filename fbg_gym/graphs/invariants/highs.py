"""SciPy's ``linprog`` and ``milp``, with the same results, but which Ctrl-C can stop.

Their solver, HiGHS, ignores Ctrl-C and can overrun its time limit by minutes. So a long solve runs
in a child process, which can be killed.
"""

import contextlib
import math
import time
from typing import Any

from fbg_gym.graphs.invariants._exact import highs_worker
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.graphs.invariants._exact.highs_process import CHILD_FAILURES, solve_in_child

_SECONDS_HERE = 1.0
"""How long a program is tried in this process. Starting a child takes about as long."""
_ENTRIES_HERE = 100_000
"""A larger program goes straight to the child, as HiGHS would look at its clock too rarely."""


def linprog(cost: Any, A_ub: Any, b_ub: Any, **keywords: Any) -> Any:
    """``scipy.optimize.linprog``. ``A_ub`` is a dense or sparse array.

    Example:
        >>> import numpy as np
        >>> linprog([1, 2], np.array([[-1, -1]]), [-3]).x.tolist()
        [3.0, 0.0]
    """
    return _solve("linprog", A_ub.size, {"c": cost, "A_ub": A_ub, "b_ub": b_ub, **keywords})


def milp(cost: Any, *, constraints: tuple[Any, Any, Any], **keywords: Any) -> Any:
    """``scipy.optimize.milp``. ``constraints`` holds a dense or sparse array and its two bounds."""
    return _solve("milp", constraints[0].size, {"c": cost, "constraints": constraints, **keywords})


def _solve(function: str, n_entries: int, keywords: dict[str, Any]) -> Any:
    """A solve that is cut short starts again, so the clock never changes the result."""
    from scipy.optimize import OptimizeResult

    if n_entries <= _ENTRIES_HERE:
        start = time.monotonic()
        result = highs_worker.solve(function, keywords, _SECONDS_HERE)
        if result.success or time.monotonic() - start < _SECONDS_HERE:
            return result
    with contextlib.suppress(*CHILD_FAILURES), Clock.start(math.inf) as clock:
        return OptimizeResult(solve_in_child(function, keywords, clock))
    return highs_worker.solve(function, keywords, math.inf)
