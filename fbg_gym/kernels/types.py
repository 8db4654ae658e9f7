"""The types of compiled code, for the few places that must state them."""

import operator
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.extending import lower_builtin, type_callable

NOTHING, BOOL, INT, FLOAT = types.void, types.boolean, types.int64, types.float64
INTS, FLOATS, TABLE = INT[::1], FLOAT[::1], FLOAT[:, ::1]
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


def whole(value: Any) -> int:
    """An agent's choice as an int. Compiled code refuses any other type when it is compiled."""
    return operator.index(value)


@type_callable(whole)  # type: ignore[untyped-decorator]
def _type_whole(context: Any) -> Any:
    def typer(value: Any) -> Any:
        if isinstance(getattr(value, "type", value), types.Integer):
            return INT(INT)
        raise TypingError(f"⟦An agent's choice must be an integer, but this one gives {value}.⟧")

    return typer


lower_builtin(whole, INT)(lambda context, builder, signature, args: args[0])
