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
    lesser,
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
    def least_of(source: Any, first: int, count: int) -> float:
        even = odd = filled(np.inf)
        for start in range(first, first + count - 15, 16):
            even = lesser(eight(source, start, ALL), even)
            odd = lesser(eight(source, start + 8, ALL), odd)
        start, rest = first + (count & ~15), (1 << (count & 15)) - 1
        if rest:
            even = lesser(eight(source, start, rest), even)
            odd = lesser(eight(source, start + 8, rest >> 8), odd)
        return lane_min(lesser(even, odd))

    @inlined
    def least(source: Any, n_arms: int) -> float:
        return least_of(source, 0, n_arms)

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
        words, lows, low = n_arms + 63 >> 6, scratch(np.float64), np.inf
        by_word = 2 < words <= SCRATCH  # Then only the words that hold the least are read twice.
        if by_word:
            for word in range(words):
                lows[word] = least_of(source, 64 * word, min(64, n_arms - 64 * word))
                low = lows[word] if lows[word] < low else low
        else:
            low = least_of(source, 0, n_arms)
        ties, sets = 0, scratch(np.uint64)
        for word in range(words):
            bits = 0 if by_word and lows[word] > low else tied(source, n_arms, 64 * word, low)
            ties, sets[word % SCRATCH] = ties + bit_count(bits), np.uint64(bits)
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
        first, second = eight(source, 0, arms), eight(source, 8, arms >> 8)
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
