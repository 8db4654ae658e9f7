"""Runs HiGHS in a child process, which can be killed, and otherwise waits for the next program."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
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
