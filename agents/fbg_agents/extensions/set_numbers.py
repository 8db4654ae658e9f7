"""Numbers for sets of arms, given out in the order in which the sets first appear."""

import numpy as np

from fbg_gym.arrays import Arms, Ints
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold


class SetNumbers:
    """A hash table from sets of arms to 0, 1, 2, ... A set is known by a 63-bit hash.

    Attributes:
        used: The numbers given out so far. Keep ``capacity`` above it.
        capacity: How many it can give out.
    """

    def __init__(self) -> None:
        self.used = 0
        self._hashes = np.zeros(0, np.int64)
        self.reserve(2)

    def reserve(self, capacity: int) -> None:
        """Raise ``capacity``. This creates arrays, so it cannot be called in a round."""
        self.capacity = capacity
        self._hashes = np.resize(self._hashes, capacity)
        self._slots = np.full(2 * capacity, -1)  # The sets' numbers by hash; -1 where free.
        _fill(self._slots, self._hashes, self.used)

    def number(self, arms: Arms) -> int:
        """The number of a set, whose arms are in increasing order."""
        set_hash = 0
        for v in arms:
            set_hash = fold(set_hash, np.int64(v))  # type: ignore[arg-type]
        slot = _slot(self._slots, self._hashes, set_hash)
        if self._slots[slot] < 0:
            self._slots[slot] = self.used
            self._hashes[self.used] = set_hash
            self.used += 1
        return int(self._slots[slot])


@kernel
def _slot(slots: Ints, hashes: Ints, set_hash: int) -> int:
    """The slot that holds this hash's number, or the free one that should."""
    slot = set_hash % len(slots)
    while slots[slot] >= 0 and hashes[slots[slot]] != set_hash:
        slot = (slot + 1) % len(slots)
    return slot


@kernel
def _fill(slots: Ints, hashes: Ints, used: int) -> None:
    for number in range(used):
        slots[_slot(slots, hashes, hashes[number])] = number
