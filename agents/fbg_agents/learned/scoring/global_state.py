"""Keeps a policy's work apart from the global state of Python, NumPy and torch."""

import contextlib
import random
import sys
import threading
from collections.abc import Iterator

import numpy as np

_TURN = threading.RLock()
"""The state is shared, so the threads of a comparison take turns."""


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Put the global generators back afterwards, and meanwhile run any torch on one thread.

    One thread is faster for networks this small, and rounds alike on any number of cores.
    """
    with _TURN, contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
