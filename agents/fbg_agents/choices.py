"""The two ways in which a rule picks an arm."""

import functools

import numpy as np

from fbg_agents.compiled import Stream, next_key
from fbg_gym._arrays import Floats
from fbg_gym._jit import inlined, kernel
from fbg_gym._lanes import ALL, lane_sum, lanes
from fbg_gym._random import below, unit


@functools.partial(kernel, fastmath={"nnan", "nsz"})  # Lets the scan use vector instructions.
def least(values: Floats) -> float:
    """The least of ``values``, none of which is NaN."""
    low = np.inf
    for i in range(len(values)):
        low = values[i] if values[i] < low else low
    return float(low)


@inlined
def argmin(values: Floats, rng: Stream) -> int:
    """The place of the least value. Ties are broken uniformly at random."""
    low, tally = least(values), 0
    for i in range(len(values)):  # One sum counts the ties in its high half, and adds their places.
        tally += 2**32 + i if values[i] == low else 0
    return tally - 2**32 if tally >> 32 == 1 else _any_place(values, low, rng)


@kernel
def _any_place(values: Floats, low: float, rng: Stream) -> int:
    ties = 0
    for i in range(len(values)):
        ties += values[i] == low
    skip = below(next_key(rng), ties)
    for i in range(len(values)):
        skip -= values[i] == low
        if skip < 0:
            return i
    raise ValueError("An agent's index is NaN.")


@inlined
def draw(p: Floats, rng: Stream) -> int:
    """An arm drawn from the distribution ``p``; never one of probability 0."""
    left, start = unit(next_key(rng)), 0
    while start + 16 < len(p):  # Pass over 16 arms at a time.
        mass = lane_sum(lanes(p, start, ALL) + lanes(p, start + 8, ALL))
        if left < mass:
            break
        left, start = left - mass, start + 16
    for i in range(start, len(p)):
        left -= p[np.uint64(i)]
        if left < 0.0:
            return i
    for i in range(len(p) - 1, -1, -1):  # Rounding left the sum of p just short of 1.
        if p[i] > 0.0 and left >= 0.0:
            return i
    raise ValueError("An agent's probabilities are NaN.")
