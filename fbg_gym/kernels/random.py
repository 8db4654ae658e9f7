"""Counter-based random numbers: every draw is a pure function of a 63-bit key.

``fold(fold(key, t), i)`` is the key of arm i in round t. So a round computes only what is looked
at, in any order, and every reader of the same key sees the same number.
"""

import numpy as np

from fbg_gym.kernels.jit import JIT_ENABLED, inlined

KEY_LIMIT = 2**63


@inlined
def fold(key: int, n: int) -> int:
    """The n-th key derived from ``key``: the n-th output of SplitMix64, less its lowest bit."""
    return mix(key, stride(n))


@inlined
def stride(n: int | np.uint32) -> np.uint64:
    """The part of ``fold`` that does not depend on the key."""
    return (np.uint64(n) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)


@inlined
def mix(key: int, stride: np.uint64) -> int:
    """The rest of ``fold``."""
    z = np.uint64(key) + stride
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1)))


if not JIT_ENABLED:  # The wrap-around is meant; NumPy's scalars warn of it.
    stride = np.errstate(over="ignore")(stride)
    mix = np.errstate(over="ignore")(mix)


@inlined
def unit(key: int) -> float:
    """A uniform draw from [0, 1)."""
    return (key >> 10) * 2.0**-53


@inlined
def below(key: int, n: int) -> int:
    """A uniform draw from 0 .. n - 1."""
    return int(unit(key) * n)
