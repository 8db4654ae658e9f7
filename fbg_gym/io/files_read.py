"""Finds out which files a piece of work reads, whoever's code opens them."""

import contextlib
import functools
import os
import sys
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from typing import Any

_watches: ContextVar[tuple[set[str], ...]] = ContextVar("watches", default=())


@contextlib.contextmanager
def files_read() -> Iterator[set[str]]:
    """Collect the absolute paths that this thread opens for reading alone, within the block.

    It sees what Python opens, and not what a C library or another process does.
    """
    _listen()
    found: set[str] = set()
    token = _watches.set((*_watches.get(), found))
    try:
        yield found
    finally:
        _watches.reset(token)


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """Within the block, look at a file without making it an input."""
    token = _watches.set(())
    try:
        yield
    finally:
        _watches.reset(token)


def read_so_far() -> set[str]:
    """What the :func:`files_read` blocks that are now open have collected."""
    return set().union(*_watches.get())


def note_read(paths: Collection[str]) -> None:
    """Count these files as read, as when what they hold is taken from memory."""
    for found in _watches.get():
        found.update(paths)


@functools.cache
def _listen() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (watches := _watches.get()):
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            for found in watches:
                found.add(os.path.abspath(os.fsdecode(path)))
