"""A block of rounds drawn ahead, from which several settings take their readings."""

from abc import ABC, abstractmethod
from collections.abc import Set
from typing import NamedTuple, cast

import numpy as np

from fbg_gym.arrays import Arms, Flags, Floats, Losses
from fbg_gym.game import Episode
from fbg_gym.graphs.graph import Rows
from fbg_gym.graphs.view import shown
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import kernel
from fbg_gym.records import Context, Feedback, Readings
from fbg_gym.setting import Rounds, Rule


class Predrawn(NamedTuple):
    """The values of a block of rounds, and which arm reads which. No learner gets to see it.

    Playing u in the i-th round reads each source v in row u, through the edge e = (u, v), as
    ``gain[e] * values[i, v] + spread[e] * noise[i, v]``. The last three arrays are empty where a
    setting has no use for them.
    """

    rows: Rows
    values: Losses
    gain: Floats = np.empty(0)
    spread: Floats = np.empty(0)
    noise: Floats = np.empty((0, 0))


BLANK = Predrawn(Rows(np.zeros(0, np.int64), np.zeros(0, np.int32)), np.zeros((0, 0), np.float32))
"""Stands for what a learner does not read."""


class PredrawnRule(Rule, ABC):
    """A rule that gives the compiled loop its rounds as blocks that are drawn ahead.

    Args:
        width: The most arms or sources that a round has.
    """

    def __init__(self, width: int) -> None:
        self.block, self._width = max(1, 2**16 // width), width

    @abstractmethod
    def exact(self, first: int, count: int) -> Predrawn:
        """The revealed arms and their losses, in ``count`` rounds from ``first`` on."""

    def inexact(self, first: int, count: int) -> Predrawn:
        """The same for the readings, if it has any."""
        return BLANK

    def graph(self) -> Rows:
        """The graph of every round, if there is one to show."""
        return BLANK.rows

    def has_rounds(self, fields: Set[str]) -> bool:
        return True

    def rounds(self, fields: Set[str], first: int, count: int) -> Rounds:
        exact = self.exact(first, count) if fields & {"losses", "arms"} else BLANK
        inexact = self.inexact(first, count) if "readings" in fields else BLANK
        places = np.empty((2, self._width), np.int32)
        values = np.empty((2, self._width))
        state = _State(first, exact, inexact, self.graph(), *places, *values)
        return Rounds(_context, _feedback, state)


def losses_as_rule(episode: Episode, rng: np.random.Generator) -> None:
    """The ``join`` of a setting whose loss stream is its rule too."""
    episode.rules += (cast(Rule, episode.losses),)


class _State(NamedTuple):
    first: int
    exact: Predrawn
    inexact: Predrawn
    graph: Rows
    arms: Arms  # From here on, buffers for a round's records.
    sources: Arms
    losses: Floats
    values: Floats


@kernel
def _context(state: _State, t: int) -> Context:
    return Context(t, shown(state.graph))


@kernel
def _feedback(state: _State, t: int, arm: int) -> Feedback:
    n = read(state.exact, t - state.first, arm, state.arms, state.losses)
    m = read(state.inexact, t - state.first, arm, state.sources, state.values)
    arms = part(state.arms, 0, n)
    losses = part(state.losses, 0, n)
    graph = shown(state.graph)
    if not len(state.inexact.values):
        return Feedback(t, arm, arms, losses, graph)
    noted = Readings(part(state.sources, 0, m), part(state.values, 0, m))
    return Feedback(t, arm, arms, losses, graph, noted)


@kernel
def read(drawn: Predrawn, i: int, arm: int, sources: Arms, values: Floats) -> int:
    """Write what ``arm`` reads in the i-th round of the block, and return how many values."""
    if not len(drawn.values):
        return 0
    count = 0
    for e in range(drawn.rows.indptr[arm], drawn.rows.indptr[arm + 1]):
        v = drawn.rows.indices[e]
        sources[count] = v
        values[count] = drawn.values[i, v]
        if len(drawn.noise):
            value = drawn.gain[e] * drawn.values[i, v] + drawn.spread[e] * drawn.noise[i, v]
            values[count] = np.float32(value)  # As an observation holds it.
        count += 1
    return count


def readings(drawn: Predrawn, arm: int) -> Readings:
    """What ``arm`` reads in the first round of the block, as new arrays."""
    width = drawn.values.shape[1]
    sources = np.empty(width, np.int32)
    values = np.empty(width)
    count = read(drawn, 0, arm, sources, values)
    return Readings(sources[:count], values[:count])


def rows_of(present: Flags) -> Rows:
    """The rows of a dense array of flags, square or not."""
    indptr = np.append(0, np.cumsum(present.sum(axis=1))).astype(np.int64)
    return Rows(indptr, np.nonzero(present)[1].astype(np.int32))
