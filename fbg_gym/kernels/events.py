"""Tells displays and clocks when compiled code is being built, which makes a first run slow."""

import contextlib
from collections.abc import Callable, Iterator

from numba.core import event


@contextlib.contextmanager
def on_compiling(tell: Callable[[bool], None]) -> Iterator[None]:
    """Within the block, call ``tell(True)`` as compiling starts and ``tell(False)`` as it ends.

    Loading code that an earlier run compiled does not count. Any thread may make the calls.
    """

    class Listener(event.Listener):  # type: ignore[misc]
        depth = 0  # Compiling nests, and numba lets one thread do it at a time.

        def on_start(self, _: object) -> None:
            self.depth += 1
            if self.depth == 1:
                tell(True)

        def on_end(self, _: object) -> None:
            self.depth = max(0, self.depth - 1)
            if not self.depth:
                tell(False)

    with event.install_listener("numba:compile", Listener()):
        yield


@contextlib.contextmanager
def time_compiling() -> Iterator[Callable[[], float]]:
    """Gives a function for the seconds that the block has so far spent compiling or loading."""
    timer = event.TimingListener()
    with event.install_listener("numba:compiler_lock", timer):
        yield lambda: timer.duration if timer.done else 0.0
