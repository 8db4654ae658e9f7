"""A block of rounds drawn ahead, from which several settings take their readings."""

from abc import ABC, abstractmethod
from collections.abc import Set
from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Flags, Floats, Losses
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import shown
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Readings
from fbg_gym.setting import Rounds, Rule


class Tape(NamedTuple):
    """Playing u in the i-th round reads each source v in row u, through the edge e = (u, v), as

    ``gain[e] * values[i, v] + spread[e] * noise[i, v]``.

    No learner ever gets a tape. The last four arrays are empty where a setting has no use for them.
    """

    rows: Rows
    values: Losses
    gain: Floats = np.empty(0)
    spread: Floats = np.empty(0)
    noise: Floats = np.empty((0, 0))
    awake: Flags = np.empty((0, 0), np.bool_)


BLANK = Tape(Rows(np.zeros(0, np.int64), np.zeros(0, np.int32)), np.zeros((0, 0), np.float32))
"""Stands for what a learner does not read."""


class TapedRule(Rule, ABC):
    """A rule that gives the compiled loop its rounds on tapes.

    Args:
        width: The most arms or sources that a round has.
    """

    def __init__(self, width: int) -> None:
        self.block, self._width = max(1, 2**16 // width), width

    @abstractmethod
    def exact(self, first: int, count: int) -> Tape:
        """The revealed arms and their losses, in ``count`` rounds from ``first`` on."""

    def inexact(self, first: int, count: int) -> Tape:
        """The same for the readings, if it has any."""
        return BLANK

    def graph(self) -> Rows:
        """The graph of every round, if there is one to show."""
        return BLANK.rows

    def has_rounds(self, fields: Set[str]) -> bool:
        return True

    def rounds(self, fields: Set[str], first: int, count: int) -> Rounds:
        exact = self.exact(first, count) if fields & {"losses", "arms", "awake"} else BLANK
        inexact = self.inexact(first, count) if "readings" in fields else BLANK
        places, values = np.empty((3, self._width), np.int32), np.empty((2, self._width))
        state = _Tapes(first, exact, inexact, self.graph(), *places, *values)
        return Rounds(_context, _feedback, state)


class _Tapes(NamedTuple):
    first: int
    exact: Tape
    inexact: Tape
    graph: Rows
    awake: Arms  # From here on, room for a round's records.
    arms: Arms
    sources: Arms
    losses: Floats
    values: Floats


@kernel
def _context(tapes: _Tapes, t: int) -> Context:
    count, awake = 0, tapes.exact.awake
    for v in range(awake.shape[1]):
        tapes.awake[count] = v
        count += awake[t - tapes.first, v]
    return Context(t, shown(tapes.graph), part(tapes.awake, 0, count) if count else None)


@kernel
def _feedback(tapes: _Tapes, t: int, arm: int) -> Feedback:
    n = read(tapes.exact, t - tapes.first, arm, tapes.arms, tapes.losses)
    m = read(tapes.inexact, t - tapes.first, arm, tapes.sources, tapes.values)
    arms, losses, graph = part(tapes.arms, 0, n), part(tapes.losses, 0, n), shown(tapes.graph)
    if not len(tapes.inexact.values):
        return Feedback(t, arm, arms, losses, graph)
    noted = Readings(part(tapes.sources, 0, m), part(tapes.values, 0, m))
    return Feedback(t, arm, arms, losses, graph, noted)


@kernel
def read(tape: Tape, i: int, arm: int, sources: Arms, values: Floats) -> int:
    """Write what ``arm`` reads in the i-th round of the tape, and return the number of values."""
    if not len(tape.values):
        return 0
    count = 0
    for e in range(tape.rows.indptr[arm], tape.rows.indptr[arm + 1]):
        v = tape.rows.indices[e]
        if len(tape.awake) and v != arm and not (tape.awake[i, arm] and tape.awake[i, v]):
            continue
        sources[count], values[count] = v, tape.values[i, v]
        if len(tape.noise):
            value = tape.gain[e] * tape.values[i, v] + tape.spread[e] * tape.noise[i, v]
            values[count] = np.float32(value)  # As an observation holds it.
        count += 1
    return count


def readings(tape: Tape, arm: int) -> Readings:
    """What ``arm`` reads in the first round of the tape, as new arrays."""
    width = tape.values.shape[1]
    sources, values = np.empty(width, np.int32), np.empty(width)
    count = read(tape, 0, arm, sources, values)
    return Readings(sources[:count], values[:count])


def rows_of(present: Flags) -> Rows:
    """The rows of a dense array of flags, square or not."""
    indptr = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int64)
    return Rows(indptr, np.nonzero(present)[1].astype(np.int32))
