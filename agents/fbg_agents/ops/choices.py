"""How a rule picks an arm: the one of least value, or a draw from a distribution."""

import numpy as np

from fbg_agents.ops.scans import scans
from fbg_agents.ops.streams import Stream, next_key
from fbg_gym.arrays import Floats
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import ALL, lane_sum, lanes
from fbg_gym.kernels.random import unit


@inlined
def _stored(values: Floats, start: int, bits: int) -> Floats:
    return lanes(values, start, bits)


_least, _argmin = scans(_stored)


@kernel
def least(values: Floats) -> float:
    """The least of ``values``, none of which is NaN."""
    return _least(values, len(values))


@kernel
def first_least(values: Floats) -> int:
    """The first place of the least value."""
    best = 0
    for v in range(len(values)):
        if values[v] < values[best]:
            best = v
    return best


@inlined
def argmin(values: Floats, stream: Stream) -> int:
    """The place of the least value. Ties are broken uniformly at random."""
    return _argmin(values, len(values), stream)


@inlined
def draw(p: Floats, stream: Stream) -> int:
    """An arm drawn from the distribution ``p``; never one of probability 0."""
    return draw_by_weight(p, 1.0, stream)


@inlined
def draw_by_weight(p: Floats, mass: float, stream: Stream) -> int:
    """``draw`` for weights ``p`` whose sum is ``mass``."""
    left = unit(next_key(stream)) * mass
    start = 0
    while start + 16 < len(p):  # Pass over 16 arms at a time.
        share = lane_sum(lanes(p, start, ALL) + lanes(p, start + 8, ALL))
        if left < share:
            break
        left -= share
        start += 16
    while start < len(p):
        left -= p[np.uint64(start)]
        if left < 0.0:
            return start
        start += 1
    for i in range(len(p) - 1, -1, -1):  # Rounding left the sum of p just short.
        if p[i] > 0.0 and left >= 0.0:
            return i
    raise ValueError("An agent's probabilities are NaN.")
