"""Counter-based random numbers: every draw is a pure function of a 63-bit key.

``fold(fold(key, t), i)`` is the key of arm i in round t. So a round computes only what is looked
at, in any order, and every reader of the same key sees the same number.
"""

import math

import numpy as np

from fbg_gym._arrays import Floats
from fbg_gym._jit import JIT_ENABLED, inlined, kernel

KEY_LIMIT = 2**63


@inlined
def fold(key: int, n: int) -> int:
    """The n-th key derived from ``key``: the n-th output of SplitMix64, less its lowest bit."""
    z = np.uint64(key) + (np.uint64(n) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(1)))


if not JIT_ENABLED:  # The wrap-around is meant; NumPy's scalars warn of it.
    fold = np.errstate(over="ignore")(fold)


@inlined
def unit(key: int) -> float:
    """A uniform draw from [0, 1)."""
    return (key >> 10) * 2.0**-53


@kernel
def below(key: int, n: int) -> int:
    """A uniform draw from 0 .. n - 1."""
    return int(unit(key) * n)


def _ziggurat(layers: int, tail: float) -> Floats:
    """The widths, from the ground up, of boxes of equal area that cover exp(-x^2 / 2)."""
    height = math.exp(-0.5 * tail**2)
    area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
    widths = [area / height, tail]  # The lowest box is widened by the area of the tail.
    while len(widths) < layers:
        height += area / widths[-1]
        widths.append(math.sqrt(-2.0 * math.log(height)))
    return np.array([*widths, 0.0])


_TAIL = 4.038849846109505  # The value with which the top box ends at height 1.
_WIDTHS = _ziggurat(1024, _TAIL)


@inlined
def _point(key: int) -> tuple[float, bool]:
    """A point in a random box, and whether it surely lies under the curve, as 99.6% do.

    Bits 0-9 of the key pick the box and bits 20-62 the point. Bits 10-19 are left to ``gamma``.
    """
    box = key & 1023
    x = (((key >> 20) + 0.5) * 2.0**-42 - 1.0) * _WIDTHS[box]
    return x, abs(x) < _WIDTHS[box + 1]


@kernel
def _normal(key: int) -> float:
    while True:
        x, sure = _point(key)
        if sure:
            return x
        box, u = key & 1023, unit(fold(key, 2))
        while box == 0:
            key = fold(key, 3)
            beyond = -math.log(1.0 - unit(key)) / _TAIL
            if -2.0 * math.log(1.0 - unit(fold(key, 2))) > beyond**2:
                return math.copysign(_TAIL + beyond, x)
        floor, roof = math.exp(-0.5 * _WIDTHS[box] ** 2), math.exp(-0.5 * _WIDTHS[box + 1] ** 2)
        if floor + u * (roof - floor) < math.exp(-0.5 * x * x):
            return x
        key = fold(key, 3)


@kernel
def normal(key: int) -> float:
    """A standard normal draw, by Marsaglia and Tsang's ziggurat method."""
    return _normal(fold(key, 0))


@inlined
def _proposal(key: int, x: float, shape: float) -> tuple[float, bool]:
    """The Gamma proposal d (1 + y)^3 for a normal x, and whether it is surely accepted.

    Its chance of acceptance is exp(-3 d I), where I is the integral of s^3 / (1 + s) from 0 to y.
    That is at least 1 - 3 d y^4 / (4 min(1, 1 + y)), which the first ten bits of a uniform draw
    nearly always show it to stay below.
    """
    d = shape - 1.0 / 3.0
    y = x / math.sqrt(9.0 * d)
    slack = (1023 - (key >> 10 & 1023)) / 1024.0
    sure = slack * (1.0 + y if y < 0.0 else 1.0) > 0.75 * d * (y * y) * (y * y)
    return d * (1.0 + y) * (1.0 + y) * (1.0 + y), sure


@kernel
def gamma(key: int, shape: float) -> float:
    """A Gamma(shape, 1) draw for shape >= 1, by Marsaglia and Tsang's rejection method."""
    d = shape - 1.0 / 3.0
    while True:
        x = _normal(key)
        value, sure = _proposal(key, x, shape)
        if sure:
            return value
        u = ((key >> 10 & 1023) + unit(fold(key, 0))) / 1024.0
        if value > 0.0 and u < math.exp(0.5 * x * x + d - value + d * math.log(value / d)):
            return value
        if not 0.0 < d < math.inf:
            return math.nan
        key = fold(key, 1)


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


@inlined
def _first_try(key: int, shape: float) -> float:
    """What ``gamma`` returns, if its quick tests settle that, else NaN. It has no branches."""
    x, under_curve = _point(key)
    value, accepted = _proposal(key, x, shape if shape >= 1.0 else math.nan)
    return value if under_curve & accepted else math.nan


@kernel
def betas(key: int, a: Floats, b: Floats, out: Floats) -> None:
    """Set ``out[i] = beta(fold(key, i), a[i], b[i])``, mostly with vector instructions."""
    for i in range(len(out)):
        x = _first_try(fold(fold(key, i), 0), a[i])
        out[i] = x / (x + _first_try(fold(fold(key, i), 1), b[i]))
    for i in range(len(out)):
        if math.isnan(out[i]):
            out[i] = beta(fold(key, i), a[i], b[i])
