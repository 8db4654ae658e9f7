"""Exponentials and sums that use SIMD instructions, and round alike on every machine."""

import numpy as np
from numpy.typing import NDArray

from fbg_gym.arrays import Arms, Floats, Places
from fbg_gym.kernels.hints import part
from fbg_gym.kernels.jit import inlined, kernel
from fbg_gym.kernels.lanes import ALL, add_some, filled, lane_sum, lanes

Bits = NDArray[np.uint8]
"""Sets of arms: arm j is bit ``j % 8`` of byte ``j // 8`` in a row of ``K // 8 + 1``."""

_POWERS = np.array([2.0 ** (j / 256) for j in range(256)])
_STEP_HEAD = 0.6931471803691238 / 256  # ln 2 / 256 is the sum of these two.
_STEP_REST = 1.9082149292705877e-10 / 256
_ROUNDER = 1.5 * 2**52  # Adding it rounds to a whole number, and leaves that in the low bits.


@inlined
def exp(x: float) -> float:
    """e^x for x <= 709, to a relative 5e-16; 0 below -708. It is 2^(n/256) e^r for a tiny r."""
    return exp_given(x, table_power(exp_steps(x)))


@inlined
def exp_steps(x: float) -> float:
    """The first step of ``exp``: n, in the low bits. Loops of single steps vectorise best."""
    return (0.0 if x < -708.0 else x) * 369.3299304675746 + _ROUNDER


@inlined
def table_power(steps: float) -> float:
    """The second step of ``exp``: 2^(n/256), apart from a whole power of 2."""
    return float(_POWERS[np.float64(steps).view(np.int64) & 255])


@inlined
def exp_given(x: float, fraction: float) -> float:
    """The last step of ``exp``: e^x, given the table's power as ``fraction``."""
    tiny = x < -708.0  # An early return would not vectorise.
    rounded = exp_steps(x)
    x = 0.0 if tiny else x
    n = rounded - _ROUNDER
    bits = np.float64(rounded).view(np.int64)
    r = x - n * _STEP_HEAD - n * _STEP_REST
    power = np.int64(((bits >> 8) + 1023) << 52).view(np.float64) * fraction
    growth = r + r * r * ((0.5 + r * (1 / 6)) + r * r * (1 / 24))
    result = float(power * (1.0 + growth))
    return 0.0 if tiny else result


@inlined
def total(values: Floats) -> float:
    """The sum of ``values``."""
    even = filled(0.0)
    odd = filled(0.0)
    n = len(values) >> 4
    for block in range(n):
        even = even + lanes(values, 16 * block, ALL)
        odd = odd + lanes(values, 16 * block + 8, ALL)
    rest = 0.0
    j = 16 * n
    while j + 1 < len(values):
        rest += values[np.uint64(j)] + values[np.uint64(j + 1)]
        j += 2
    if j < len(values):
        rest += values[np.uint64(j)]
    return lane_sum(even + odd) + rest if n else rest


@inlined
def total_over(sets: Bits, i: int, values: Floats) -> float:
    """The sum of ``values`` over the arms in row i of ``sets``."""
    sums = filled(0.0)
    last = len(values) >> 3
    if last == 1:  # Entering the loop would take longer than its one turn.
        sums = add_some(sums, sets[i, 0], lanes(values, 0, ALL))
        return lane_sum(add_some(sums, sets[i, 1], _rest(values)))
    for byte in range(last):
        sums = add_some(sums, sets[i, byte], lanes(values, 8 * byte, ALL))
    return lane_sum(add_some(sums, sets[i, np.uint64(last)], _rest(values)))


@kernel
def totals_over(sets: Bits, arms: Arms, places: Places, values: Floats, out: Floats) -> None:
    """Set ``out[n] = total_over(sets, arms[n], values)`` for 4 or more ``places`` n, in fours."""
    last = len(values) >> 3
    rest = _rest(values)
    for n in range(0, len(places), 4):
        start = min(n, len(places) - 4)  # The last four may repeat some.
        at = part(places, start, start + 4)
        i = np.uint32(arms[at[0]])
        j = np.uint32(arms[at[1]])
        k = np.uint32(arms[at[2]])
        m = np.uint32(arms[at[3]])
        a = b = c = d = filled(0.0)
        for byte in range(last):
            x = lanes(values, 8 * byte, ALL)
            a = add_some(a, sets[i, byte], x)
            b = add_some(b, sets[j, byte], x)
            c = add_some(c, sets[k, byte], x)
            d = add_some(d, sets[m, byte], x)
        end = np.uint64(last)
        a = add_some(a, sets[i, end], rest)
        b = add_some(b, sets[j, end], rest)
        c = add_some(c, sets[k, end], rest)
        d = add_some(d, sets[m, end], rest)
        out[at[0]] = lane_sum(a)
        out[at[1]] = lane_sum(b)
        out[at[2]] = lane_sum(c)
        out[at[3]] = lane_sum(d)


@inlined
def _rest(values: Floats) -> Floats:
    """The values after the last full SIMD vector of eight."""
    return lanes(values, len(values) & ~7, (1 << (len(values) & 7)) - 1)
