"""Numbers for sets of arms, given out in the order in which the sets first appear."""

import numpy as np

from fbg_gym.arrays import Arms, Ints
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold


class SetNumbers:
    """A hash table from sets of arms to 0, 1, 2, ... A set is known by a 63-bit fingerprint.

    Attributes:
        used: The numbers given out so far. Keep ``room`` above it.
        room: How many it can give out.
    """

    def __init__(self) -> None:
        self.used, self._prints = 0, np.zeros(0, np.int64)
        self.make_room(2)

    def make_room(self, room: int) -> None:
        """Raise ``room``. This creates arrays, so it cannot be called in a round."""
        self.room, self._prints = room, np.resize(self._prints, room)
        self._slots = np.full(2 * room, -1)  # The sets' numbers by fingerprint; -1 where free.
        _fill(self._slots, self._prints, self.used)

    def number(self, arms: Arms) -> int:
        """The number of a set, whose arms are in increasing order."""
        fingerprint = 0
        for v in arms:
            fingerprint = fold(fingerprint, np.int64(v))  # type: ignore[arg-type]
        slot = _slot(self._slots, self._prints, fingerprint)
        if self._slots[slot] < 0:
            self._slots[slot], self._prints[self.used] = self.used, fingerprint
            self.used += 1
        return int(self._slots[slot])


@kernel
def _slot(slots: Ints, prints: Ints, fingerprint: int) -> int:
    """The slot that holds this fingerprint's number, or the free one that should."""
    slot = fingerprint % len(slots)
    while slots[slot] >= 0 and prints[slots[slot]] != fingerprint:
        slot = (slot + 1) % len(slots)
    return slot


@kernel
def _fill(slots: Ints, prints: Ints, used: int) -> None:
    for number in range(used):
        slots[_slot(slots, prints, prints[number])] = number
