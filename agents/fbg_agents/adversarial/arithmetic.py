"""Exponentials and sums that use vector instructions, and round alike on every machine."""

import math

import numpy as np
from numpy.typing import NDArray

from fbg_gym._arrays import Floats
from fbg_gym._jit import inlined
from fbg_gym._lanes import ALL, lane_sum, lanes, no_lanes

Bits = NDArray[np.uint8]
"""Sets of arms: arm j is bit ``j % 8`` of byte ``j // 8`` in a row."""

_C = tuple(1 / math.factorial(n) for n in range(14))
_LN2_HEAD, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10  # The head has 32 bits.
_ROUNDER = 1.5 * 2**52 + 1023  # Adding it rounds to a whole n, and leaves n + 1023 in the low bits.


@inlined
def exp(x: float) -> float:
    """e^x for x <= 709, to a relative 5e-16; 0 below -708. It is 2^n e^r with abs(r) < 0.35."""
    bounded = -708.0 if x < -708.0 else x
    rounded = bounded * 1.4426950408889634 + _ROUNDER
    n = rounded - _ROUNDER
    r = bounded - n * _LN2_HEAD - n * _LN2_REST
    r2 = r * r
    r4 = r2 * r2
    low = (_C[2] + _C[3] * r) + (_C[4] + _C[5] * r) * r2
    middle = (_C[6] + _C[7] * r) + (_C[8] + _C[9] * r) * r2
    high = (_C[10] + _C[11] * r) + (_C[12] + _C[13] * r) * r2
    series = 1.0 + (r + r2 * (low + middle * r4 + high * (r4 * r4)))
    power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -708.0 else float(series * power)


@inlined
def total(values: Floats) -> float:
    """The sum of ``values``."""
    even, odd, j = no_lanes(), no_lanes(), 0
    while j + 16 <= len(values):
        even, odd = even + lanes(values, j, ALL), odd + lanes(values, j + 8, ALL)
        j += 16
    result = lane_sum(even + odd) if j else 0.0
    while j < len(values):
        result, j = result + values[np.uint64(j)], j + 1
    return result


@inlined
def total_over(sets: Bits, i: int, values: Floats) -> float:
    """The sum of ``values`` over the arms in row i of ``sets``."""
    a, b, c, d = no_lanes(), no_lanes(), no_lanes(), no_lanes()
    row, n = sets[i], len(values) >> 3
    for block in range(n >> 2):  # Four running sums, so that no addition waits for the last.
        byte = 4 * block
        a = a + lanes(values, 8 * byte, row[byte])
        b = b + lanes(values, 8 * byte + 8, row[byte + 1])
        c = c + lanes(values, 8 * byte + 16, row[byte + 2])
        d = d + lanes(values, 8 * byte + 24, row[byte + 3])
    for byte in range(n & ~3, n):
        a = a + lanes(values, 8 * byte, row[byte])
    rest = 0.0
    for j in range(8 * n, len(values)):
        rest += values[j] * (row[n] >> (j & 7) & 1)
    return lane_sum((a + b) + (c + d)) + rest
