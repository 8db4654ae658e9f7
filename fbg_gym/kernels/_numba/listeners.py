"""Listeners to numba's events, behind ``kernels.events``."""

import contextlib
from collections.abc import Callable, Iterator

from numba.core import event


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[bool], None]) -> None:
        self.tell = tell
        self.depth = 0  # Compiling nests, and numba lets one thread do it at a time.

    def on_start(self, _: object) -> None:
        self.depth += 1
        if self.depth == 1:
            self.tell(True)

    def on_end(self, _: object) -> None:
        self.depth = max(0, self.depth - 1)
        if not self.depth:
            self.tell(False)


@contextlib.contextmanager
def on_compiling(tell: Callable[[bool], None]) -> Iterator[None]:
    """See ``kernels.events.on_compiling``."""
    with event.install_listener("numba:compile", _Listener(tell)):
        yield


@contextlib.contextmanager
def time_compiling() -> Iterator[Callable[[], float]]:
    """See ``kernels.events.time_compiling``."""
    timer = event.TimingListener()
    with event.install_listener("numba:compiler_lock", timer):
        yield lambda: timer.duration if timer.done else 0.0
