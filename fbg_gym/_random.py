"""Counter-based random numbers: every draw is a pure function of a 63-bit key.

``fold(fold(key, t), i)`` is the key of arm i in round t. So a round computes only what is looked
at, in any order, and every reader of the same key sees the same number.
"""

import math

import numpy as np

from fbg_gym._jit import JIT_ENABLED, kernel

KEY_LIMIT = 2**63


@kernel
def fold(key: int, n: int) -> int:
    """The n-th key derived from ``key``: the n-th output of SplitMix64, less its lowest bit."""
    z = np.uint64(key) + (np.uint64(n) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1)))


if not JIT_ENABLED:  # The wrap-around is meant; NumPy's scalars warn of it.
    fold = np.errstate(over="ignore")(fold)


@kernel
def unit(key: int) -> float:
    """A uniform draw from [0, 1)."""
    return (key >> 10) * 2.0**-53


@kernel
def below(key: int, n: int) -> int:
    """A uniform draw from 0 .. n - 1."""
    return int(unit(key) * n)


@kernel
def normal(key: int) -> float:
    """A standard normal draw, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - unit(fold(key, 0))))
    return radius * math.cos(2.0 * math.pi * unit(fold(key, 1)))


@kernel
def gamma(key: int, shape: float) -> float:
    """A Gamma(shape, 1) draw for shape >= 1, by Marsaglia and Tsang's rejection method."""
    d = shape - 1.0 / 3.0
    c = 1.0 / math.sqrt(9.0 * d)
    attempt = 0
    while True:
        x, u = normal(fold(key, attempt)), unit(fold(key, attempt + 1))
        v = (1.0 + c * x) ** 3
        if v > 0.0 and (
            u < 1.0 - 0.0331 * x**4 or math.log(u) < 0.5 * x * x + d * (1.0 - v + math.log(v))
        ):
            return d * v
        attempt += 2


@kernel
def beta(key: int, a: float, b: float) -> float:
    """A Beta(a, b) draw, for a, b > 0."""
    if a >= 1.0 and b >= 1.0:
        x = gamma(fold(key, 0), a)
        return x / (x + gamma(fold(key, 1), b))
    # Gamma(s) is Gamma(s + 1) U^(1/s). Logarithms keep tiny shapes from giving 0 / 0.
    log_x = math.log(gamma(fold(key, 0), a + 1.0)) + math.log(1.0 - unit(fold(key, 2))) / a
    log_y = math.log(gamma(fold(key, 1), b + 1.0)) + math.log(1.0 - unit(fold(key, 3))) / b
    return 1.0 / (1.0 + math.exp(min(log_y - log_x, 700.0)))
