"""Normal, Gamma and Beta draws, each a pure function of a key from ``random.fold``."""

import math

import numpy as np

from fbg_gym.arrays import Floats, Ints
from fbg_gym.kernels.hints import SCRATCH, padded, scratch
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import ALL, WIDTH, at_most, filled, first_bit, lanes
from fbg_gym.kernels.random import fold, unit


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
def _point(key: int, width: float) -> float:
    """A point in a box. Bits 0-9 of the key pick the box, and bits 20-62 the point.

    If it is within the width of the box above, as 99.6% are, it surely lies under the curve.
    """
    return (((key >> 20) + 0.5) * 2.0**-42 - 1.0) * width


@kernel
def _normal(key: int) -> float:
    while True:
        box = key & 1023
        x = _point(key, _WIDTHS[box])
        if abs(x) < _WIDTHS[box + 1]:
            return x
        u = unit(fold(key, 2))
        while box == 0:
            key = fold(key, 3)
            beyond = -math.log(1.0 - unit(key)) / _TAIL
            if -2.0 * math.log(1.0 - unit(fold(key, 2))) > beyond**2:
                return math.copysign(_TAIL + beyond, x)
        floor = math.exp(-0.5 * _WIDTHS[box] ** 2)
        roof = math.exp(-0.5 * _WIDTHS[box + 1] ** 2)
        if floor + u * (roof - floor) < math.exp(-0.5 * x * x):
            return x
        key = fold(key, 3)


@kernel
def normal(key: int) -> float:
    """A standard normal draw, by Marsaglia and Tsang's ziggurat method."""
    return _normal(fold(key, 0))


@inlined
def _proposal(key: int, x: float, shape: float) -> tuple[float, bool, bool]:
    """The Gamma proposal d (1 + y)^3 for a normal x, and if it is surely accepted, or rejected.

    It is rejected unless y > -1. Then its chance of acceptance is exp(-z), which lies between 1 - z
    and 1 / (1 + z). Here z is 3 d times the integral of s^3 / (1 + s) from 0 to y. Let the size be
    3 d y^4 / 4. As 1 / (1 + s) is convex, z / size lies between 1 / (1 + 0.8 y) and
    (1 + 0.2 y) / (1 + y). So the first ten bits of a uniform draw, bits 10-19 of the key, nearly
    always decide without a logarithm.
    """
    d = shape - 1.0 / 3.0
    y = x / math.sqrt(9.0 * d)
    u = (key >> 10 & 1023) / 1024.0
    size = 0.75 * d * (y * y) * (y * y)
    accepted = (y > -1.0) & ((1023 / 1024 - u) * (1.0 + y) > size * (1.0 + 0.2 * y))
    rejected = (y <= -1.0) | (u * size > (1.0 - u) * (1.0 + 0.8 * y))
    return d * (1.0 + y) * (1.0 + y) * (1.0 + y), accepted, rejected


@kernel
def gamma(key: int, shape: float) -> float:
    """A Gamma(shape, 1) draw for shape >= 1, by Marsaglia and Tsang's rejection method."""
    d = shape - 1.0 / 3.0
    while 0.0 < d < math.inf:
        x = _normal(key)
        value, accepted, rejected = _proposal(key, x, shape)
        if accepted:
            return value
        if not rejected:
            u = ((key >> 10 & 1023) + unit(fold(key, 0))) / 1024.0
            if u < math.exp(0.5 * x * x + d - value + d * math.log(value / d)):
                return value
        key = fold(key, 1)
    return math.nan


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


@kernel
def betas(key: int, a: Floats, b: Floats, out: Floats) -> None:
    """Set ``out[i] = beta(fold(key, i), a[i], b[i])``, mostly with vector instructions."""
    keys = scratch(np.int64)
    shapes = scratch(np.float64)
    draws = scratch(np.float64)
    for start in range(0, len(out), SCRATCH // 2):
        count = min(SCRATCH // 2, len(out) - start)
        small = False
        for j in range(count):
            own = fold(key, start + j)
            at = np.uint64(start + j)
            keys[2 * j] = fold(own, 0)
            keys[2 * j + 1] = fold(own, 1)
            shape_a = a[at]
            shape_b = b[at]
            shapes[2 * j] = shape_a
            shapes[2 * j + 1] = shape_b
            small |= (a[at] < 1.0) | (b[at] < 1.0)
        if small:
            for i in range(start, start + count):
                out[i] = beta(fold(key, i), a[i], b[i])
            continue
        _gammas(keys, shapes, 2 * count, draws)
        for j in range(count):
            out[np.uint64(start + j)] = draws[2 * j] / (draws[2 * j] + draws[2 * j + 1])


_UNSURE, _REJECTED = 0.0, -1.0


@inlined
def _gammas(keys: Ints, shapes: Floats, count: int, draws: Floats) -> None:
    """Set ``draws[j] = gamma(keys[j], shapes[j])`` for j below ``count``, in scratch arrays."""
    for j in range(count, padded(count)):
        keys[np.uint64(j)], shapes[np.uint64(j)] = 0, 1.0
    width = scratch(np.float64)
    inner = scratch(np.float64)
    for j in range(padded(count)):
        box = keys[j] & 1023
        width[j] = _WIDTHS[box]
        inner[j] = _WIDTHS[box + 1]
    for j in range(padded(count)):  # The first proposal of each, without a branch.
        x = _point(keys[j], width[j])
        value, accepted, rejected = _proposal(keys[j], x, shapes[j])
        verdict = value if accepted else _REJECTED if rejected else _UNSURE
        draws[j] = verdict if abs(x) < inner[j] else _UNSURE
    for start in range(0, count, 32):  # The few that are left, one by one.
        left = 0
        for j in range(0, 32, WIDTH):
            left |= at_most(lanes(draws, start + j, ALL), filled(_UNSURE)) << j
        left &= (1 << min(32, count - start)) - 1
        while left:
            at = np.uint64(start + first_bit(left))
            left &= left - 1
            key = fold(keys[at], 1) if draws[at] == _REJECTED else keys[at]
            draws[at] = gamma(key, shapes[at])
