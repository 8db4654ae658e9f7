"""Tells displays and clocks when compiled code is being built, which makes a first run slow."""

import contextlib
from collections.abc import Callable
from contextlib import AbstractContextManager

from fbg_gym.kernels.jit import JIT_ENABLED

if JIT_ENABLED:
    from fbg_gym.kernels._numba import listeners


def on_compiling(tell: Callable[[bool], None]) -> AbstractContextManager[None]:
    """Within the block, call ``tell(True)`` as compiling starts and ``tell(False)`` as it ends.

    Loading code that an earlier run compiled does not count. Any thread may make the calls.
    """
    return listeners.on_compiling(tell) if JIT_ENABLED else contextlib.nullcontext()


def time_compiling() -> AbstractContextManager[Callable[[], float]]:
    """Gives a function for the seconds that the block has so far spent compiling or loading."""
    return listeners.time_compiling() if JIT_ENABLED else contextlib.nullcontext(lambda: 0.0)
