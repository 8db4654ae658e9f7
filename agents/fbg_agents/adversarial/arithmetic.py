"""Exponentials and sums that use vector instructions, and round alike on every machine."""

import numpy as np
from numpy.typing import NDArray

from fbg_gym._arrays import Floats, Places
from fbg_gym._hints import part
from fbg_gym._jit import inlined, kernel
from fbg_gym._lanes import ALL, filled, lane_sum, lanes, where

Bits = NDArray[np.uint8]
"""Sets of arms: arm j is bit ``j % 8`` of byte ``j // 8`` in a row."""
Sums = tuple[Floats, Floats, Floats, Floats]
"""Four running sums of eight lanes, so that no addition waits for the last."""

_POWERS = np.array([2.0 ** (j / 256) for j in range(256)])
_STEP_HEAD, _STEP_REST = 0.6931471803691238 / 256, 1.9082149292705877e-10 / 256  # ln 2 / 256.
_ROUNDER = 1.5 * 2**52  # Adding it rounds to a whole number, and leaves that in the low bits.


@inlined
def exp(x: float) -> float:
    """e^x for x <= 709, to a relative 5e-16; 0 below -708. It is 2^(n/256) e^r for a tiny r."""
    tiny = x < -708.0  # No early return, so that a loop of these can be vectorised.
    x = 0.0 if tiny else x
    rounded = x * 369.3299304675746 + _ROUNDER
    n, bits = rounded - _ROUNDER, np.float64(rounded).view(np.int64)
    r = x - n * _STEP_HEAD - n * _STEP_REST
    power = np.int64(((bits >> 8) + 1023) << 52).view(np.float64) * _POWERS[bits & 255]
    growth = r + r * r * ((0.5 + r * (1 / 6)) + r * r * (1 / 24))
    result = float(power * (1.0 + growth))
    return 0.0 if tiny else result


@inlined
def total(values: Floats) -> float:
    """The sum of ``values``."""
    even, odd, n = filled(0.0), filled(0.0), len(values) >> 4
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
    sums = filled(0.0), filled(0.0), filled(0.0), filled(0.0)
    for block in range(len(values) >> 5):
        sums = _add_block(sums, sets[i], block, values)
    return _add_rest(sums, sets[i], values)


@kernel
def totals_over(sets: Bits, arms: Places, values: Floats, out: Floats) -> None:
    """Set ``out[i] = total_over(sets, i, values)`` for 4 or more ``arms``, which share loads."""
    for n in range(0, len(arms), 4):
        start = min(n, len(arms) - 4)  # The last four may repeat some.
        four = part(arms, start, start + 4)
        i, j, k, m = four[0], four[1], four[2], four[3]
        a = b = c = d = filled(0.0), filled(0.0), filled(0.0), filled(0.0)
        for block in range(len(values) >> 5):
            a, b = _add_block(a, sets[i], block, values), _add_block(b, sets[j], block, values)
            c, d = _add_block(c, sets[k], block, values), _add_block(d, sets[m], block, values)
        out[i], out[j], out[k], out[m] = (
            _add_rest(a, sets[i], values),
            _add_rest(b, sets[j], values),
            _add_rest(c, sets[k], values),
            _add_rest(d, sets[m], values),
        )


@inlined
def _add_block(sums: Sums, row: Bits, block: int, values: Floats) -> Sums:
    """Add the members among 32 arms."""
    (a, b, c, d), byte = sums, 4 * block
    return (
        _add(a, row[byte], values, 8 * byte),
        _add(b, row[byte + 1], values, 8 * byte + 8),
        _add(c, row[byte + 2], values, 8 * byte + 16),
        _add(d, row[byte + 3], values, 8 * byte + 24),
    )


@inlined
def _add_rest(sums: Sums, row: Bits, values: Floats) -> float:
    """Add the members beyond the last whole block, and sum up."""
    (a, b, c, d), n, rest = sums, len(values) >> 3, len(values) & 7
    for byte in range(n & ~3, n):
        a = _add(a, row[np.uint64(byte)], values, 8 * byte)
    if rest:  # The last eight values, less those that are counted already.
        b = _add(b, int(np.int64(row[np.uint64(n)])) << 8 - rest, values, len(values) - 8)
    return lane_sum((a + b) + (c + d))


@inlined
def _add(sums: Floats, bits: int, values: Floats, start: int) -> Floats:
    return where(bits, sums + lanes(values, start, ALL), sums)
