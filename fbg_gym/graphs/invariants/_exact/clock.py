"""A deadline that long computations obey, and that leaves Ctrl-C working."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from fbg_gym.kernels.events import time_compiling
from fbg_gym.kernels.jit import compile_now

Result = TypeVar("Result")


@dataclass(frozen=True)
class Clock:
    """The time until ``end``, for one step of a task that must be over by ``final``."""

    end: float
    final: float
    seconds: float
    compiling: Callable[[], float]
    thread: ThreadPoolExecutor

    @classmethod
    @contextmanager
    def start(cls, seconds: float) -> Iterator[Clock]:
        """A clock that stands still while Numba compiles, so a first call proves as much."""
        end = time.monotonic() + seconds
        with time_compiling() as compiling, ThreadPoolExecutor(1) as thread:
            yield cls(end, end, seconds, compiling, thread)

    @property
    def left(self) -> float:
        """Seconds until the end; negative after it."""
        return self.end + self.compiling() - time.monotonic()

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return self.left <= 0

    def has_time_to_repeat(self) -> bool:
        """Whether twice the work so far fits: setting up a search costs about that, in one go."""
        return self.left >= self.seconds * 2 / 3

    def share(self, fraction: float) -> Clock:
        """A clock for a step that may use this much of the time left."""
        return replace(self, end=self.end - (1 - fraction) * min(max(self.left, 0), 1e9))

    def whole(self) -> Clock:
        """The clock of the whole task."""
        return replace(self, end=self.final)

    def call(
        self, task: Callable[[], Result], cancel: Callable[[], object], grace: float = 0
    ) -> Result:
        """Run ``task`` in a thread. At the end or on Ctrl-C, ``cancel`` must make it return."""
        future = self.thread.submit(task)
        try:
            while not future.done() and (left := self.left + grace) > 0:
                wait([future], min(left, 0.1))
        finally:
            if not future.done():
                cancel()
        return future.result()

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Run a kernel that returns soon after its last argument, ``stop[0]``, turns true."""
        stop = np.zeros(1, np.bool_)
        compile_now(function, *arguments, stop)  # Here, where Ctrl-C reaches.
        return self.call(lambda: function(*arguments, stop), lambda: stop.fill(True))
