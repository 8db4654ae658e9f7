"""The two ways in which a rule picks an arm."""

import numpy as np

from fbg_agents.compiled import Stream, next_key
from fbg_gym._arrays import Floats
from fbg_gym._jit import inlined, kernel
from fbg_gym._lanes import ALL, lane_count, lane_min, lane_sum, lanes, lesser
from fbg_gym._random import below, unit


@kernel
def least(values: Floats) -> float:
    """The least of ``values``, none of which is NaN."""
    k = len(values)
    if k < 16:
        low = np.inf
        for i in range(k):
            low = values[i] if values[i] < low else low
        return float(low)
    even, odd = lanes(values, k - 16, ALL), lanes(values, k - 8, ALL)
    for block in range(k >> 4):
        even = lesser(lanes(values, 16 * block, ALL), even)
        odd = lesser(lanes(values, 16 * block + 8, ALL), odd)
    return lane_min(lesser(even, odd))


@inlined
def argmin(values: Floats, rng: Stream) -> int:
    """The place of the least value. Ties are broken uniformly at random."""
    if len(values) < 16:  # Too few for vector instructions to pay.
        low, second, place = np.inf, np.inf, 0
        for i in range(len(values)):
            value = values[i]
            place = i if value < low else place
            loser = low if low > value else value
            second = loser if loser < second else second
            low = value if value < low else low
        if low < second:
            return place
    return _any_least(values, rng)


@kernel
def _any_least(values: Floats, rng: Stream) -> int:
    low, ties, place = least(values), 0, 0
    for i in range(len(values)):
        ties += 1 if values[i] == low else 0
        place += i if values[i] == low else 0
    if ties == 1:
        return place
    skip, start = below(next_key(rng), ties), 0
    while start + 16 < len(values):  # Pass over 16 arms at a time.
        first, second = lanes(values, start, ALL), lanes(values, start + 8, ALL)
        count = lane_count(first, low) + lane_count(second, low)
        if skip < count:
            break
        skip, start = skip - count, start + 16
    for i in range(start, len(values)):
        skip -= values[np.uint64(i)] == low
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
