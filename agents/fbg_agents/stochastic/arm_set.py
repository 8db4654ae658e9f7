"""A set of arms in which a look-up, a removal and a uniform draw each take constant time."""

import copy

import numpy as np

from fbg_agents.ops import draw_below
from fbg_agents.ops.streams import Stream
from fbg_gym.arrays import Ints


class ArmSet:
    """A set of arms, at first all of them.

    Attributes:
        size: The number of members.

    Example:
        >>> arms = ArmSet(4)
        >>> arms.remove(1)
        >>> arms.size, arms.contains(1), sorted(arms.members().tolist())
        (3, False, [0, 2, 3])
    """

    def __init__(self, n_arms: int) -> None:
        # The members come first in _order, so an arm leaves by one swap. _place is its inverse.
        # Indices are unsigned, which spares the test for a negative one.
        self.size = n_arms
        self._order = np.arange(n_arms)
        self._place = np.arange(n_arms)

    def subset(self) -> "ArmSet":
        """A set that starts equal to this one. Remove from this one only while that is empty."""
        return copy.copy(self)  # They share one order, which lists the subset first.

    def refill(self, whole: "ArmSet") -> None:
        """Make a :meth:`subset` equal to its ``whole`` again."""
        self.size = whole.size

    def members(self) -> Ints:
        """The arms in the set, in no particular order, until it next changes."""
        return self._order[: self.size]

    def contains(self, arm: int) -> bool:
        """Whether the arm is a member."""
        return bool(self._place[np.uint32(arm)] < self.size)

    def draw(self, stream: Stream) -> int:
        """A member, drawn uniformly."""
        return int(self._order[np.uint64(draw_below(self.size, stream))])

    def draw_outside(self, subset: "ArmSet", stream: Stream) -> int:
        """A member that is not in its :meth:`subset`, drawn uniformly."""
        return int(self._order[subset.size + draw_below(self.size - subset.size, stream)])

    def remove(self, arm: int) -> None:
        """Take out a member."""
        self.size -= 1
        place = self._place[np.uint32(arm)]
        last = self._order[np.uint64(self.size)]
        self._order[np.uint64(place)] = last
        self._order[np.uint64(self.size)] = arm
        self._place[np.uint64(last)] = place
        self._place[np.uint32(arm)] = self.size
