"""Covering programs: minimise sum(x), where each row's entries of x add up to its need.

HiGHS can overrun its time limit by minutes, ignores Ctrl-C and prints to standard output. So it
runs in a child process, which can be killed, and which waits for the next program otherwise.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import warnings
from collections import defaultdict
from typing import IO, Any, cast

import numpy as np

from fbg_gym.arrays import Floats
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.invariants import _sparse
from fbg_gym.graphs.invariants._exact import highs_worker
from fbg_gym.graphs.invariants._exact.clock import Clock
from fbg_gym.graphs.invariants._greedy import round_up

_GRACE = 0.25
"""Seconds that HiGHS may overrun before it is killed, and what it found is lost."""
_SHORTEST_RUN = 0.02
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
    x, y, bound = np.zeros(n), np.zeros(len(need)), 0.0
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
    return clock.left >= max(_SHORTEST_RUN, len(rows.indices) / rate)


def solve(
    rows: Rows, need: Floats, n: int, clock: Clock, *, whole: bool = True
) -> tuple[Floats | None, float]:
    """The best x that HiGHS finds in time, if any, and the lower bound that it proves."""
    covers = _sparse.matrix(rows, n)
    if not whole and covers.nnz <= _SMALL_LP:
        return highs_worker.solve(covers, need, whole, np.inf)
    if not worth_trying(rows, clock, whole=whole):
        return None, 0.0
    reply = None
    idle = _idle[os.getpid()]
    worker = None
    try:
        worker = _take(idle) or _Worker()
        if worker.ready or worker.ask(sys.path, clock.whole(), 0):
            seconds = max(0.95 * clock.left, _SHORTEST_RUN)
            reply = worker.ask((covers, need, whole, seconds), clock, _GRACE)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        message = f"The process that runs HiGHS failed ({error!r}), so the bounds may be loose."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    finally:
        if worker and reply and not worker.killed:
            idle.append(worker)
        elif worker:
            worker.close()
    return reply or (None, 0.0)


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", highs_worker.__file__]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.requests = cast(IO[bytes], self.process.stdin)
        self.replies = cast(IO[bytes], self.process.stdout)
        self.ready = self.killed = False

    def ask(self, request: object, clock: Clock, grace: float) -> Any:
        """The reply, or None if the time ran out."""

        def exchange() -> Any:
            pickle.dump(request, self.requests)
            self.requests.flush()
            return pickle.load(self.replies)

        self.ready = True
        try:
            return clock.call(exchange, self.kill, grace)
        except (OSError, EOFError, pickle.UnpicklingError):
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
