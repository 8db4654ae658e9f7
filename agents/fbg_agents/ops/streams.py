"""An agent's random numbers. A stream is cheaper than a generator, and needs no new arrays."""

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.kernels import random, samplers
from fbg_gym.kernels.jit import inlined
from fbg_gym.seeding import draw_key

Stream = Ints
"""A key, and the number of draws so far."""


def new_stream(rng: np.random.Generator) -> Stream:
    """The stream of random numbers that the other operations draw from. Make it in ``reset``."""
    return np.array([draw_key(rng), 0], np.int64)


@inlined
def next_key(stream: Stream) -> int:
    """A fresh key, for ``fbg_gym.kernels.random`` and ``fbg_gym.kernels.samplers``."""
    stream[1] += 1
    return random.fold(stream[0], stream[1])


@inlined
def coin(chance: float, stream: Stream) -> bool:
    """True with this chance."""
    return random.unit(next_key(stream)) < chance


@inlined
def draw_below(n: int, stream: Stream) -> int:
    """A uniform draw from 0 .. n - 1."""
    return random.below(next_key(stream), n)


@inlined
def draw_betas(a: Floats, b: Floats, out: Floats, stream: Stream) -> None:
    """Set each ``out[i]`` to a draw from Beta(a[i], b[i])."""
    if not len(a) == len(b) == len(out):
        raise IndexError("draw_betas needs three arrays of one length.")
    samplers.betas(next_key(stream), a, b, out)
