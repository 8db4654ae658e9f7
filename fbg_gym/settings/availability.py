"""Who is awake in each round, as a pure function of the episode's key and the round."""

import math
from abc import ABC, abstractmethod
from numbers import Real
from typing import Any

import numpy as np

from fbg_gym.arrays import Flags, Floats, Ints
from fbg_gym.errors import InputError, check_int, check_real
from fbg_gym.kernels.jit import kernel
from fbg_gym.kernels.random import fold, unit
from fbg_gym.losses.checks import unit_array
from fbg_gym.seeding import setting_key


class Schedule(ABC):
    """The law of the awake sets, which are i.i.d. and never empty."""

    @abstractmethod
    def rows(self, key: int, first: int, count: int) -> Flags:
        """Rounds x arms flags, for ``count`` rounds from round ``first`` on."""

    @abstractmethod
    def variety(self, rounds: int) -> int:
        """A bound on the expected number of different sets in so many rounds."""


class Independent(Schedule):
    """Each arm wakes with its own chance, given that at least one does."""

    def __init__(self, chances: Floats) -> None:
        if not chances.any():
            raise InputError("awake= is 0 for every arm; some arm must be able to wake.")
        is_first = chances * np.cumprod(np.append(1, 1 - chances[:-1]))
        self._chances, self._first = chances, _cumulative(is_first)

    def rows(self, key: int, first: int, count: int) -> Flags:
        awake = np.zeros((count, len(self._chances)), np.bool_)
        _draw_awake(self._chances, self._first, key, first, awake)
        return awake

    def variety(self, rounds: int) -> int:
        # For any j, each set is one of the few that differ from the likeliest in at most j arms,
        # or else it costs a round of its own.
        flips = np.minimum(self._chances, 1 - self._chances)
        flips = flips[flips > 0]
        some_awake = -np.expm1(np.log1p(-self._chances.clip(max=0.5)).sum())  # Its chance, or less.
        bound = float(rounds)
        near = 0
        beyond = 1.0
        for j in range(len(flips) + 1):
            near += math.comb(len(flips), j)
            if near >= bound:
                break
            beyond *= flips.sum() / (j + 1) * (j < len(flips))  # The union bound on j + 1 flips.
            bound = min(bound, near + rounds * min(beyond, some_awake) / some_awake)
        return math.ceil(bound)


class Listed(Schedule):
    """Each round draws one of the given sets.

    Attributes:
        sets: The arms of each set, in the order given.
        members: Sets x arms flags.
        chances: The chance of each set.
        cumulative: Their running sums.
    """

    def __init__(self, sets: Any, chances: Any, n_arms: int) -> None:
        self.sets = listed_sets(sets, n_arms)
        self.members = np.zeros((len(self.sets), n_arms), np.bool_)
        for row, arms in zip(self.members, self.sets, strict=True):
            row[arms] = True
        if len(np.unique(self.members, axis=0)) < len(self.sets):
            raise InputError("awake= lists a set twice; list it once, and use chances=.")
        self.chances = np.full(len(self.sets), 1 / len(self.sets))
        if chances is not None:
            self.chances = unit_array("The chances", chances, ("set",))
        if len(self.chances) != len(self.sets) or abs(self.chances.sum() - 1) > 1e-6:
            raise InputError(
                f"chances= needs one number for each of the {len(self.sets)} awake sets, summing "
                f"to 1; got {len(self.chances)} that sum to {self.chances.sum():g}."
            )
        self.cumulative = _cumulative(self.chances)

    def drawn(self, key: int, first: int, count: int) -> Ints:
        """The number of each round's set."""
        numbers = np.empty(count, np.int64)
        _draw_sets(self.cumulative, key, first, numbers)
        return numbers

    def rows(self, key: int, first: int, count: int) -> Flags:
        return self.members[self.drawn(key, first, count)]

    def variety(self, rounds: int) -> int:
        return min(rounds, len(self.sets))


def as_schedule(awake: Any, chances: Any, n_arms: int) -> Schedule:
    """Convert one chance, a chance per arm, or a list of sets of arms."""
    if hasattr(awake, "__len__") and len(awake) and not isinstance(next(iter(awake)), Real | str):
        return Listed(awake, chances, n_arms)
    if chances is not None:
        raise InputError("chances= weighs a list of awake sets; give awake= such a list.")
    if np.ndim(awake) == 0:
        return Independent(np.full(n_arms, check_real("awake", awake, 0, 1, above=True)))
    each = unit_array("The chances in awake=", awake, ("arm",))
    if len(each) != n_arms:
        raise InputError(f"awake= has {len(each)} chances for {n_arms} arms; give one per arm.")
    return Independent(each)


def listed_sets(sets: Any, n_arms: int | None = None) -> list[list[int]]:
    """Check a list of sets of arm numbers."""
    last = None if n_arms is None else n_arms - 1
    try:
        listed = [[check_int("An arm in awake=", arm, 0, last) for arm in arms] for arms in sets]
    except TypeError:
        listed = []
    if not listed or not all(0 < len(arms) == len(set(arms)) for arms in listed):
        raise InputError(
            f"awake= must list non-empty sets of distinct arms, such as [[0, 1], [1, 2]]; got "
            f"{sets!r}."
        )
    return listed


def _cumulative(chances: Floats) -> Floats:
    sums = np.cumsum(chances)
    scaled: Floats = sums / sums[-1]
    return scaled


@kernel
def pick(cumulative: Floats, key: int, t: int) -> int:
    """Round t's draw from the distribution with these running sums, the last of which is 1."""
    u = unit(setting_key(key, t))
    low = 0
    high = len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= u else (low, middle)
    return low


@kernel
def _draw_sets(cumulative: Floats, key: int, first: int, numbers: Ints) -> None:
    for i in range(len(numbers)):
        numbers[i] = pick(cumulative, key, first + i)


@kernel
def _draw_awake(chances: Floats, is_first: Floats, key: int, first: int, awake: Flags) -> None:
    """Draw the first arm awake, then each later one: no round has to be drawn again."""
    for i in range(len(awake)):
        leader = pick(is_first, key, first + i)
        round_key = setting_key(key, first + i)
        awake[i, leader] = True
        for v in range(leader + 1, len(chances)):
            awake[i, v] = unit(fold(round_key, v)) < chances[v]
