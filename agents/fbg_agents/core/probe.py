"""The probe, which holds a user's ``@jit`` class to what it means in Python.

In some rounds, the round is also played in Python from a copy of the same state. One round cannot
blow rounding up, so any larger difference is numba's, and the agent then plays in Python.

An agent that is called round by round checks itself, with :func:`check_call`. Where the game is
known, ``engine.probe_episode`` does the checks beforehand and gives the agent their verdict.
"""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Set
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.core.state import copy_of_record, first_difference, twin_of
from fbg_gym.kernels.errors import CompileError
from fbg_gym.records import Context, Feedback, Problem

NEVER = 2**62
"""In place of a round."""
_FIRST_ROUNDS = 32
_IN_PYTHON = ContextVar("in_python", default=False)

Step = Callable[[Any, Any], Any]
"""``step(agent, record)`` calls one of the agent's methods."""


class Verdict(NamedTuple):
    """What the probe has found out about an agent on a problem.

    Attributes:
        checked_until: The rounds up to this one need no further check.
        difference: How compiled code and Python parted, if they did.
        warns: Whether a new difference gives a warning. Else the caller reports it.
    """

    problem: Problem | None = None
    checked_until: int = 0
    difference: str | None = None
    warns: bool = True


_NO_VERDICT = Verdict()


def verdict_of(agent: Agent) -> Verdict:
    """The verdict that the agent carries. Copies of the agent carry it too."""
    verdict: Verdict = vars(agent).get("_verdict", _NO_VERDICT)
    return verdict


def update_verdict(agent: Agent, **changes: Any) -> None:
    """Change some fields of the agent's verdict."""
    vars(agent)["_verdict"] = verdict_of(agent)._replace(**changes)


def start_episode(agent: Agent, problem: Problem) -> None:
    """Drop a verdict that was reached on another problem."""
    if "_verdict" in vars(agent) and verdict_of(agent).problem != problem:
        del vars(agent)["_verdict"]


def note_of(agent: Agent) -> str | None:
    """Why the agent plays in Python in spite of ``@jit``, in words that follow its name."""
    difference = verdict_of(agent).difference
    return difference and f"plays in Python, without the speed of @jit, because {difference}"


def notes_of(agent: Agent) -> list[str]:
    """The same, for a run's notes."""
    return [note] if (note := note_of(agent)) else []


def warn_of(agent: Agent) -> None:
    """Give a warning if the agent plays in Python in spite of ``@jit``."""
    if note := note_of(agent):
        warnings.warn(f"{type(agent).__name__} {note}.", stacklevel=2)


def first_due(t: int, horizon: int | None) -> int:
    """The first round from t on that is checked: the first 32, four in each doubling, the last."""
    if t <= _FIRST_ROUNDS:
        return t
    # Doubling n starts at round 2^n, which is checked since agents often restart there. The
    # offsets, from 0 to 3, let odd rounds be checked too.
    doubling = t.bit_length() - 1
    rounds = [
        (quarter << (n - 2)) + offset
        for n in (doubling, doubling + 1)
        for quarter, offset in enumerate((0, 2, 1, 3), 4)
    ]
    return min(each for each in (*rounds, horizon or NEVER) if each >= t)


def plays_in_python(agent: Agent) -> bool:
    """Whether the agent, or one that holds it, is to be played in Python just now."""
    return _IN_PYTHON.get() or vars(agent).get("_verdict", _NO_VERDICT).difference is not None


@contextlib.contextmanager
def in_python() -> Iterator[None]:
    """Within the block, every ``@jit`` class plays in Python in this thread."""
    token = _IN_PYTHON.set(True)
    try:
        yield
    finally:
        _IN_PYTHON.reset(token)


class Outcome(NamedTuple):
    """An agent after a step, and what the step returned or raised."""

    agent: Agent
    result: Any = None
    error: Exception | None = None


def try_in_python(agent: Agent, step: Callable[[Agent], Any]) -> Outcome:
    """Take a step in Python, on a copy of the agent."""
    twin = twin_of(agent)
    try:
        with in_python(), np.errstate(all="ignore"):  # Compiled code does not warn either.
            return Outcome(twin, step(twin))
    except Exception as error:
        return Outcome(twin, error=error)


def difference(python: Outcome, compiled: Outcome, names: Set[str], t: int) -> str | None:
    """How two outcomes of a step in round t differ, in their results or in these attributes."""
    if python.error is not None:
        return f"Python raised {_summary(python.error)} in round {t}"
    if compiled.error is not None:
        return compiled_error(compiled.error)
    if python.result != compiled.result:
        return f"compiled code chose another arm in round {t}"
    if place := first_difference(python.agent, compiled.agent, names):
        return f"compiled code differed in {place} in round {t}"
    return None


def compiled_error(error: Exception) -> str:
    """The difference that compiled code has raised ``error``, which Python may not."""
    return f"compiled code raised {_summary(error)}"


def check_call(
    agent: Agent, record: Context | Feedback, python: Step, compiled: Step, names: Set[str]
) -> None:
    """Take both steps on copies of the agent, and add what that shows to its verdict."""
    twin = twin_of(agent)
    try:
        fast = Outcome(twin, compiled(twin, copy_of_record(record)))
    except CompileError:
        raise
    except Exception as error:
        fast = Outcome(twin, error=error)
    slow = try_in_python(agent, lambda twin: python(twin, copy_of_record(record)))
    if found := difference(slow, fast, names, record.t):
        update_verdict(agent, difference=found)
        if verdict_of(agent).warns and slow.error is None:  # Else that error is about to show.
            warn_of(agent)


def with_users_line(error: Exception, agent: Agent, python: Step, record: Any) -> Exception:
    """The error to raise for one that compiled code has raised, and that has no traceback.

    It is Python's own, which leads to the user's line, if the step fails alike in Python.
    """
    if isinstance(error, CompileError):
        return error
    again = try_in_python(agent, lambda twin: python(twin, copy_of_record(record))).error
    return again if isinstance(again, type(error)) else error


def _summary(error: Exception) -> str:
    return f"{type(error).__name__} ({str(error).rstrip('.')})"
