"""SIMD: eight floats, one to a lane, that are added or compared in one instruction.

A compiler vectorises a sum only if it may reorder it, and then the rounding depends on the
processor. Importance weights blow a last-bit difference up into another run. So sums name their
order here, and give the same bits on every machine, and with ``NUMBA_DISABLE_JIT=1``.

A set of lanes is an integer mask ``bits``, whose bit j stands for lane j. ``+``, ``-`` and ``*``
work lane by lane.
"""

import numpy as np

from fbg_gym.arrays import Bits, Floats
from fbg_gym.kernels.jit import intrinsic

WIDTH = 8
ALL = 255


@intrinsic
def filled(value: float) -> Floats:
    """Eight times ``value``."""
    return np.full(WIDTH, value, np.float64)


@intrinsic
def lanes(values: Floats, start: int, bits: int) -> Floats:
    """``values[start + j]`` in the lanes j of ``bits``, and 0 in the rest, which are not read."""
    return np.array([values[start + j] if int(bits) >> j & 1 else 0 for j in range(WIDTH)], float)


@intrinsic
def put(values: Floats, start: int, x: Floats) -> None:
    """Write x into eight places of a contiguous array, from ``start`` on."""
    values[start : start + WIDTH] = x


@intrinsic
def where(bits: int, x: Floats, y: Floats) -> Floats:
    """x in the lanes of ``bits``, and y in the rest."""
    return np.where(int(bits) >> np.arange(WIDTH) & 1, x, y)


@intrinsic
def add_some(sums: Floats, bits: int, x: Floats) -> Floats:
    """``sums + x`` in the lanes of ``bits``, which is below 256, and ``sums`` in the rest."""
    return sums + where(bits, x, filled(0.0))


@intrinsic
def lesser(x: Floats, y: Floats) -> Floats:
    """x where it is below y, else y."""
    return np.where(x < y, x, y)


@intrinsic
def at_most(x: Floats, y: Floats) -> int:
    """The set of lanes in which x is at most y."""
    return sum(1 << j for j in range(WIDTH) if x[j] <= y[j])


@intrinsic
def lane_sum(x: Floats) -> float:
    """The sum of the eight."""
    return float(((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7])))


@intrinsic
def lane_min(x: Floats) -> float:
    """The least of the eight, none of which is NaN."""
    return float(x.min())


@intrinsic
def bit_count(bits: int) -> int:
    """The size of a set of up to 64."""
    return (int(bits) % 2**64).bit_count()


@intrinsic
def first_bit(bits: int) -> int:
    """The least member of a set that is not empty."""
    return (int(bits) & -int(bits)).bit_length() - 1


@intrinsic
def marked(mask: Bits, start: int) -> int:
    """The set of j below 64 for which ``mask[start + j]`` is not 0, in a contiguous array."""
    return int(np.packbits(mask[start : start + 64] != 0, bitorder="little").view("<i8")[0])


def aligned(size: int, value: float = 0.0) -> Floats:
    """A constant array that starts on a cache line, so that no load of eight straddles two."""
    room = np.empty(size if size <= 32 else size + WIDTH)
    room.fill(value)  # A third of the time of np.full, which counts in a short run.
    if size <= 32:
        return room
    start = -room.ctypes.data // 8 % WIDTH
    return room[start : start + size]
