"""A block of rounds drawn ahead, from which a compiled loop can play any setting."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from fbg_gym.arrays import Arms, Flags, Floats, Losses
from fbg_gym.game import Rule
from fbg_gym.graphs.graph import Rows
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Readings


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


class TapedRule(Rule, ABC):
    """A rule that can draw its rounds ahead."""

    @abstractmethod
    def has_tape(self, extended: bool) -> bool:
        """Whether :meth:`tape` works, and is needed for a compiled loop to play."""

    @abstractmethod
    def tape(self, extended: bool, first: int, count: int) -> Tape:
        """``count`` rounds from ``first`` on, for a learner written for the setting or not."""


@kernel
def read(tape: Tape, i: int, arm: int, sources: Arms, values: Losses) -> int:
    """Write what ``arm`` reads in the i-th round of the tape, and return the number of values."""
    if not 0 <= arm < len(tape.rows.indptr) - 1:
        raise ValueError("A compiled rule chose an arm that does not exist.")
    count = 0
    for e in range(tape.rows.indptr[arm], tape.rows.indptr[arm + 1]):
        v = tape.rows.indices[e]
        if len(tape.awake) and v != arm and not (tape.awake[i, arm] and tape.awake[i, v]):
            continue
        sources[count], values[count] = v, tape.values[i, v]
        if len(tape.noise):
            values[count] = tape.gain[e] * tape.values[i, v] + tape.spread[e] * tape.noise[i, v]
        count += 1
    return count


def readings(tape: Tape, arm: int) -> Readings:
    """What ``arm`` reads in the first round of the tape, as new arrays."""
    width = tape.values.shape[1]
    sources, values = np.empty(width, np.int32), np.empty(width, np.float32)
    count = read(tape, 0, arm, sources, values)
    return Readings(sources[:count], values[:count])


def rows_of(present: Flags) -> Rows:
    """The rows of a dense array of flags, square or not."""
    indptr = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int64)
    return Rows(indptr, np.nonzero(present)[1].astype(np.int32))
