"""Gives up on an agent that does not return."""

import contextlib
import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from fbg_agents.experiments.user_code import is_installed

Result = TypeVar("Result")

_LOOK_EVERY = 0.1


class Stalled(Exception):
    """The work made no progress within its time limit."""


class _Work(threading.Thread):
    def __init__(self, function: Callable[[], Any]) -> None:
        super().__init__(daemon=True)  # Compiled code cannot be stopped, and must not delay exit.
        self.function, self.done = function, threading.Event()
        self.steps = 0
        self.step = "It"
        self.abandoned = False
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self.result = self.function()
        except BaseException as error:
            self.error = error
        finally:
            self.done.set()


def begin(step: str) -> None:
    """Restart the clock of :func:`guarded` for a step, which a message can name in these words."""
    work = threading.current_thread()
    if isinstance(work, _Work):
        if work.abandoned:
            raise KeyboardInterrupt
        work.steps, work.step = work.steps + 1, step


def guarded(function: Callable[[], Result], seconds: float | None) -> Result:
    """Call ``function``, in a thread of its own if there is a limit.

    Raises:
        Stalled: One step took over ``seconds``, not counting the time spent in compiling.
    """
    if seconds is None:
        return function()
    work = _Work(function)
    steps = 0
    waited = 0.0
    work.start()
    try:
        while True:
            before = time.monotonic()
            if work.done.wait(_LOOK_EVERY):
                break
            stack = _stack(work)
            if work.steps != steps:
                steps, waited = work.steps, 0.0
            elif not any(_module(frame).startswith("numba.") for frame in stack):
                waited += time.monotonic() - before
            if waited > seconds:
                raise Stalled(f"{work.step} did not finish within {seconds:g} s{_place(stack)}.")
    finally:
        if not work.done.is_set():
            _abandon(work)
    if work.error is not None:
        raise work.error
    result: Result = work.result
    return result


def _abandon(work: _Work) -> None:
    """Interrupt the thread as Ctrl-C would, which takes effect once it runs Python code."""
    work.abandoned = True
    with contextlib.suppress(AttributeError):  # Only CPython has this.
        interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
        interrupt(ctypes.c_ulong(work.ident or 0), ctypes.py_object(KeyboardInterrupt))
    work.done.wait(_LOOK_EVERY)


def _stack(work: _Work) -> list[FrameType]:
    """The thread's frames, innermost first."""
    top = sys._current_frames().get(work.ident or 0)
    return [frame for frame, _ in traceback.walk_stack(top)] if top else []


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _place(stack: list[FrameType]) -> str:
    for frame in stack:
        if not is_installed(_module(frame)):
            return f", and was at line {frame.f_lineno} of {Path(frame.f_code.co_filename).name}"
    return ""
