"""The call to HiGHS, and the script that serves it over a pipe. It imports only SciPy."""

import os
import pickle
import signal
import sys
import warnings
from typing import Any


def solve(covers: Any, need: Any, whole: bool, seconds: float) -> tuple[Any, float]:
    """Minimise sum(x) with covers @ x >= need and 0 <= x <= 1: the best x or None, and a bound."""
    import numpy as np
    from scipy.optimize import Bounds, LinearConstraint, linprog, milp

    ones = np.ones(covers.shape[1])
    options = {"time_limit": min(seconds, 1e9)}
    if not whole:
        method = "highs-ipm" if len(ones) > 500 else "highs-ds"
        result = linprog(ones, -covers, -need, bounds=(0, 1), method=method, options=options)
        return (result.x, result.fun) if result.success else (None, 0.0)
    result = milp(
        ones,
        constraints=LinearConstraint(covers, need),
        integrality=ones,
        bounds=Bounds(0, 1),
        options=options | {"mip_rel_gap": 0},
    )
    return result.x, max(result.mip_dual_bound or 0.0, 0.0)


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    warnings.simplefilter("ignore")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # HiGHS prints at times, whatever its options.
    sys.path[:] = pickle.load(sys.stdin.buffer)
    import scipy.optimize  # noqa: F401

    reply: object = "ready"
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        reply = solve(*pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    serve()
