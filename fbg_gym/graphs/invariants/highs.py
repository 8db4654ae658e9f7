"""SciPy's ``linprog`` and ``milp``, with the same results, but which Ctrl-C can stop.

Their solver, HiGHS, ignores Ctrl-C and can overrun its time limit by minutes. So a long solve runs
in a child process, which can be killed, and which otherwise waits for the next program.
"""

import atexit
import contextlib
import math
import os
import pickle
import subprocess
import sys
import time
from collections import defaultdict
from typing import IO, Any, cast

from fbg_gym.graphs.invariants._exact import highs_worker
from fbg_gym.graphs.invariants._exact.clock import Clock

CHILD_FAILURES = (OSError, EOFError, pickle.UnpicklingError)
"""What is raised if the child process cannot start, or dies."""
SHORTEST_RUN = 0.02
"""The fewest seconds that HiGHS is given."""
_GRACE = 0.25
"""Seconds that HiGHS may overrun before it is killed, and what it found is lost."""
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


def solve_in_child(function: str, keywords: dict[str, Any], clock: Clock) -> Any:
    """The result of ``scipy.optimize``'s function as a dict, or None if it overran the clock."""
    idle = _idle[os.getpid()]
    worker = _take(idle) or _Worker()
    result = None
    try:
        if worker.ready or worker.ask(sys.path, clock.whole(), 0):
            seconds = max(0.95 * clock.left, SHORTEST_RUN)
            result = worker.ask((function, keywords, seconds), clock, _GRACE)
    finally:
        if result is None or worker.killed:
            worker.close()
        else:
            idle.append(worker)
    return result


class _Worker:
    """A child process that runs ``highs_worker``."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", highs_worker.__file__]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.requests = cast(IO[bytes], self.process.stdin)
        self.replies = cast(IO[bytes], self.process.stdout)
        self.ready = False
        self.killed = False

    def ask(self, request: object, clock: Clock, grace: float) -> Any:
        """The reply, or None if the time ran out."""

        def exchange() -> Any:
            pickle.dump(request, self.requests)
            self.requests.flush()
            return pickle.load(self.replies)

        self.ready = True
        try:
            return clock.call(exchange, self.kill, grace)
        except CHILD_FAILURES:
            if self.killed:
                return None
            raise

    def kill(self) -> None:
        self.killed = True
        self.process.kill()

    def close(self) -> None:
        self.kill()
        self.process.wait()
        self.replies.close()
        with contextlib.suppress(OSError):  # Part of a request may still be in the buffer.
            self.requests.close()


_idle: defaultdict[int, list[_Worker]] = defaultdict(list)
"""By the id of the process that started them, since a fork must not share its parent's."""


def _take(idle: list[_Worker]) -> _Worker | None:
    with contextlib.suppress(IndexError):
        while (worker := idle.pop()).process.poll() is not None:
            worker.close()
        return worker
    return None


@atexit.register
def _close_idle() -> None:
    for worker in _idle.pop(os.getpid(), []):
        worker.close()
