"""Searches for the least of the arms' scores, eight arms at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fbg_agents.ops.streams import Stream, next_key
from fbg_gym.arrays import Floats
from fbg_gym.kernels.hints import SCRATCH, scratch
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import (
    ALL,
    at_most,
    bit_count,
    filled,
    first_bit,
    lane_min,
    lanes,
    lesser,
    put,
    where,
)
from fbg_gym.kernels.random import below

Least = Callable[[Any, int], float]
Argmin = Callable[[Any, int, Stream], int]


def scans(scores: Callable[[Any, int, int], Floats]) -> tuple[Least, Argmin]:
    """The two searches over scores that are computed as they are read, and never stored.

    Args:
        scores: ``scores(source, start, bits)`` gives the lanes of the arms from ``start`` on. It
            reads only the arms in ``bits``.

    Returns:
        ``least(source, n_arms)``, the least score, and ``argmin(source, n_arms, stream)``, an arm
        that has it. Ties are broken uniformly at random, the only use of ``stream``.
    """

    @inlined
    def eight(source: Any, start: int, bits: int) -> Floats:
        return where(bits, scores(source, start, bits), filled(np.inf))

    @inlined
    def lows_of(source: Any, first: int, count: int) -> Floats:
        even = odd = filled(np.inf)
        for start in range(first, first + count - 15, 16):
            even = lesser(eight(source, start, ALL), even)
            odd = lesser(eight(source, start + 8, ALL), odd)
        start = first + (count & ~15)
        rest = (1 << (count & 15)) - 1
        if rest:
            even = lesser(eight(source, start, rest), even)
            odd = lesser(eight(source, start + 8, rest >> 8), odd)
        return lesser(even, odd)

    @inlined
    def least(source: Any, n_arms: int) -> float:
        return lane_min(lows_of(source, 0, n_arms))

    @inlined
    def tied(source: Any, n_arms: int, start: int, low: float) -> int:
        """The set of those among the 64 arms from ``start`` on that have the least score."""
        bits = 0
        if start + 64 <= n_arms:
            for j in range(0, 64, 8):
                bits |= at_most(eight(source, start + j, ALL), filled(low)) << j
            return bits
        rest = ~(-1 << n_arms - start)
        for j in range(0, n_arms - start, 8):
            bits |= at_most(eight(source, start + j, rest >> j), filled(low)) << j
        return bits & rest

    @kernel
    def argmin_of_many(source: Any, n_arms: int, stream: Stream) -> int:
        # A word is 64 arms. Only the groups of words that hold the least score are read twice.
        words = n_arms + 63 >> 6
        shift = 0 if n_arms > 128 else 1
        while words > SCRATCH // 8 << shift:
            shift += 1
        size = 64 << shift
        lows = scratch(np.float64)
        overall = filled(np.inf)
        for group in range((words - 1 >> shift) + 1):
            own = lows_of(source, size * group, min(size, n_arms - size * group))
            put(lows, 8 * group, own)
            overall = lesser(own, overall)
        low = lane_min(overall)
        ties = 0
        sets = scratch(np.uint64)
        for word in range(words):
            holds = at_most(lanes(lows, 8 * (word >> shift), ALL), filled(low))
            bits = tied(source, n_arms, 64 * word, low) if holds else 0
            ties += bit_count(bits)
            sets[word % SCRATCH] = np.uint64(bits)
        skip = _pick(ties, stream)
        for word in range(words):
            if words <= SCRATCH:
                bits = int(np.int64(sets[word]))
            else:
                bits = tied(source, n_arms, 64 * word, low)
            if skip < bit_count(bits):
                break
            skip -= bit_count(bits)
        return 64 * word + _member(bits, skip)

    @inlined
    def argmin(source: Any, n_arms: int, stream: Stream) -> int:
        if n_arms > 16:
            return argmin_of_many(source, n_arms, stream)
        arms = (1 << n_arms) - 1
        first = eight(source, 0, arms)
        second = eight(source, 8, arms >> 8)
        low = filled(lane_min(lesser(first, lesser(second, filled(np.inf)))))
        bits = (at_most(first, low) | at_most(second, low) << 8) & arms
        return _member(bits, _pick(bit_count(bits), stream))

    return least, argmin


@inlined
def _pick(ties: int, stream: Stream) -> int:
    if ties == 1:
        return 0
    if ties == 0:
        raise ValueError("An agent's index is NaN.")
    return below(next_key(stream), ties)


@inlined
def _member(bits: int, skip: int) -> int:
    """The member of a set that has ``skip`` others before it."""
    for _ in range(skip):
        bits &= bits - 1
    return first_bit(bits)
