"""Exponentials and sums that use vector instructions, and round alike on every machine."""

import numpy as np
from numpy.typing import NDArray

from fbg_gym._arrays import Floats
from fbg_gym._jit import inlined
from fbg_gym._lanes import ALL, lane_sum, lanes, no_lanes

Bits = NDArray[np.uint8]
"""Sets of arms: arm j is bit ``j % 8`` of byte ``j // 8`` in a row."""

_POWERS = np.array([2.0 ** (j / 256) for j in range(256)])
_STEP_HEAD, _STEP_REST = 0.6931471803691238 / 256, 1.9082149292705877e-10 / 256  # ln 2 / 256.
_ROUNDER = 1.5 * 2**52  # Adding it rounds to a whole number, and leaves that in the low bits.


@inlined
def exp(x: float) -> float:
    """e^x for x <= 709, to a relative 5e-16; 0 below -708. It is 2^(n/256) e^r for a tiny r."""
    if x < -708.0:
        return 0.0
    rounded = x * 369.3299304675746 + _ROUNDER
    n, bits = rounded - _ROUNDER, np.float64(rounded).view(np.int64)
    r = x - n * _STEP_HEAD - n * _STEP_REST
    power = np.int64(((bits >> 8) + 1023) << 52).view(np.float64) * _POWERS[bits & 255]
    growth = r + r * r * ((0.5 + r * (1 / 6)) + r * r * (1 / 24))
    return float(power * (1.0 + growth))


@inlined
def total(values: Floats) -> float:
    """The sum of ``values``."""
    even, odd, n = no_lanes(), no_lanes(), len(values) >> 4
    for block in range(n):
        even = even + lanes(values, 16 * block, ALL)
        odd = odd + lanes(values, 16 * block + 8, ALL)
    rest, j = 0.0, 16 * n
    while j + 1 < len(values):
        rest, j = rest + (values[np.uint64(j)] + values[np.uint64(j + 1)]), j + 2
    if j < len(values):
        rest += values[np.uint64(j)]
    return lane_sum(even + odd) + rest if n else rest


@inlined
def total_over(sets: Bits, i: int, values: Floats) -> float:
    """The sum of ``values`` over the arms in row i of ``sets``. There are 8 values or more."""
    a, b, c, d = no_lanes(), no_lanes(), no_lanes(), no_lanes()
    row, n, rest = sets[i], len(values) >> 3, len(values) & 7
    for block in range(n >> 2):  # Four running sums, so that no addition waits for the last.
        byte = 4 * block
        a = a + lanes(values, 8 * byte, row[byte])
        b = b + lanes(values, 8 * byte + 8, row[byte + 1])
        c = c + lanes(values, 8 * byte + 16, row[byte + 2])
        d = d + lanes(values, 8 * byte + 24, row[byte + 3])
    for byte in range(n & ~3, n):
        a = a + lanes(values, 8 * byte, row[np.uint64(byte)])
    if rest:  # The last eight values, less those that are counted already.
        b = b + lanes(values, len(values) - 8, int(np.int64(row[np.uint64(n)])) << 8 - rest)
    return lane_sum((a + b) + (c + d))
