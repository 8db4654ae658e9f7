"""What the elimination algorithms share: their survivors, and a queue of plays."""

import math

import numpy as np

from fbg_agents.ops import argmin, draw_below
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.kernels.jit import kernel


class Survivors:
    """The arms that have not been eliminated.

    Attributes:
        alive: A flag for each arm.
        size: The number of them.
    """

    def __init__(self, n_arms: int) -> None:
        self.alive = np.ones(n_arms, np.bool_)
        self.size = n_arms
        self._values = np.zeros(n_arms)

    def remove(self, v: int) -> None:
        """Eliminate a survivor."""
        self.alive[v] = False
        self.size -= 1

    def eliminate(self, n: Floats, m: Floats, width: float) -> None:
        """Drop those whose interval ``m +- sqrt(width / n)`` lies wholly above another's."""
        self.size = _eliminate(self.alive, n, m, width)

    def argmin(self, values: Floats, stream: Stream) -> int:
        """The survivor with the least value. Ties are random."""
        for v in range(len(values)):
            self._values[v] = values[v] if self.alive[v] else np.inf
        return argmin(self._values, stream)

    def notes(self, first_phase: bool = False) -> list[str]:
        """The note for a run that ended with all of its arms, perhaps in its first phase."""
        if not 1 < self.size == len(self.alive):
            return []
        what = "never left its first phase" if first_phase else "eliminated no arm"
        return [f"{what}, so it only explored; use a longer horizon or a smaller c"]


class PlayQueue:
    """Plays that are owed, to be made round-robin. Fill ``quota``, then call :meth:`begin`.

    Attributes:
        quota: The plays that each arm is owed.
        size: The number of arms that are owed any.
    """

    def __init__(self, n_arms: int) -> None:
        self.quota = np.zeros(n_arms, np.int64)
        self.size = 0
        self._ring = np.zeros(n_arms, np.int64)  # A ring buffer of arms, which starts at _head.
        self._head = 0

    def begin(self, stream: Stream) -> None:
        """Line up the arms that have a quota, in random order."""
        self._head = 0
        self.size = shuffled(self.quota, self._ring, stream)

    def begin_in_order(self, arms: Ints) -> None:
        """Line up the arms that have a quota, which are ``arms``."""
        self._head = 0
        self.size = len(arms)
        self._ring[: len(arms)] = arms

    def whose_turn(self) -> int:
        """The arm to play next."""
        return int(self._ring[self._head])

    def end_turn(self) -> bool:
        """Count one play, if any is owed, and say whether it was the last."""
        if self.size == 0:
            return False
        arm = self.whose_turn()
        capacity = len(self._ring)
        self.quota[arm] -= 1
        if self.quota[arm] > 0:
            tail = self._head + self.size
            self._ring[tail if tail < capacity else tail - capacity] = arm
        else:
            self.size -= 1
        self._head = self._head + 1 if self._head + 1 < capacity else 0
        return self.size == 0


@kernel
def shuffled(wanted: Flags | Ints, arms: Ints, stream: Stream) -> int:
    """List the ``wanted`` arms at the start of ``arms``, in random order, and count them."""
    count = 0
    for arm in range(len(wanted)):
        if wanted[arm]:
            arms[count] = arm
            count += 1
    for i in range(1, count):
        j = draw_below(i + 1, stream)
        arms[i], arms[j] = arms[j], arms[i]
    return count


@kernel
def _eliminate(alive: Flags, n: Floats, m: Floats, width: float) -> int:
    ceiling, left = np.inf, 0
    for v in range(len(alive)):
        if alive[v] and n[v] > 0:
            ceiling = min(ceiling, m[v] + math.sqrt(width / n[v]))
    for v in range(len(alive)):
        if alive[v] and n[v] > 0:
            alive[v] = m[v] - math.sqrt(width / n[v]) <= ceiling
        left += int(alive[v])
    return left
