"""What helps the compiler to make a kernel fast. None of it changes a result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbg_gym.kernels.jit import inlined, intrinsic

SCRATCH = 256
"""The length of a scratch array. ``_numba/hints.py`` has the same number."""


@intrinsic
def scratch(kind: type[np.generic]) -> NDArray[Any]:
    """An array of ``SCRATCH`` unset numbers, which lasts until the kernel that asks returns.

    It lies on the stack and surely overlaps no other array, so a loop that writes there can be
    vectorised whatever it reads.
    """
    return np.empty(SCRATCH, kind)


@inlined
def padded(count: int) -> int:
    """``count`` rounded up to whole vectors of eight, which take less time than part of one."""
    return count + 7 & ~7


@intrinsic
def part(values: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
    """``values[start:stop]`` of a contiguous array, without a slice's tests of the two ends."""
    return values[start:stop]


@intrinsic
def seldom(condition: Any) -> bool:
    """``condition``, which is so seldom true that the code for it is kept out of the way."""
    return bool(condition)


@intrinsic
def only_if(condition: bool, value: Any) -> Any:
    """``value if condition else None``, without a branch."""
    return value if condition else None
