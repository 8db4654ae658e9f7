"""The types of compiled code, for the few places that must state them."""

import operator
from typing import Any

from numba import types

from fbg_gym.kernels.jit import intrinsic

NOTHING = types.void
BOOL = types.boolean
INT = types.int64
FLOAT = types.float64
INTS = INT[::1]
FLOATS = FLOAT[::1]
TABLE = FLOAT[:, ::1]
ARMS = types.int32[::1]


def read_only(array: Any) -> Any:
    """The same kind of array, which compiled code cannot write to."""
    return array.copy(readonly=True)


def optional(kind: Any) -> Any:
    """A value of this kind, or None."""
    return types.Optional(kind)


def named_tuple(cls: type, *fields: Any) -> Any:
    """The named tuple ``cls``, with fields of these kinds."""
    return types.BaseTuple.from_types(fields, cls)


@intrinsic
def whole(value: Any) -> int:
    """An agent's choice as an int. Compiled code refuses any other type when it is compiled."""
    return operator.index(value)
