"""The two ways in which a rule picks an arm."""

import functools

import numpy as np

from fbg_agents.compiled import Stream, next_key
from fbg_gym._arrays import Floats
from fbg_gym._jit import kernel
from fbg_gym._random import below, unit


@functools.partial(kernel, fastmath={"nnan", "nsz"})  # Lets the scan use vector instructions.
def least(values: Floats) -> float:
    """The least of ``values``, none of which is NaN."""
    low = np.inf
    for i in range(len(values)):
        low = values[i] if values[i] < low else low
    return float(low)


@kernel
def argmin(values: Floats, rng: Stream) -> int:
    """The place of the least value. Ties are broken uniformly at random."""
    low, ties, places = least(values), 0, 0
    for i in range(len(values)):
        tied = values[i] == low
        ties += tied
        places += i * tied
    if ties == 1:
        return places
    skip = below(next_key(rng), ties)
    for i in range(len(values)):
        skip -= values[i] == low
        if skip < 0:
            return i
    raise ValueError("An agent's index is NaN.")


@kernel
def draw(p: Floats, rng: Stream) -> int:
    """An arm drawn from the distribution ``p``; never one of probability 0."""
    left, last = unit(next_key(rng)), -1
    for i in range(len(p)):
        if p[i] > 0.0:
            left, last = left - p[i], i
            if left < 0.0:
                break
    if last < 0:
        raise ValueError("An agent's probabilities are NaN.")
    return last
