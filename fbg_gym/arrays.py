"""Short names for the array types that annotations use, and two conversions of arrays."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bits = NDArray[np.int8]
"""A mask of 0 and 1, as observations hold them."""
Arms = NDArray[np.int32]
Places = NDArray[np.uint64]
"""Indices that spare compiled code the test for a negative one."""
Losses = NDArray[np.float32]

Array = TypeVar("Array", bound=NDArray[Any])


def read_only(array: Array) -> Array:
    """Lock an array that learners get to see, and return it."""
    array.flags.writeable = False
    return array


def as_table(values: Any) -> Floats:
    """``values`` as the contiguous 2-D array that kernels take. It is copied only if need be."""
    array = np.ascontiguousarray(values, np.float64)
    return array if array.ndim == 2 else array[None]
