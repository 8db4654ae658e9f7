"""What helps the compiler to make a kernel fast. None of it changes a result."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from fbg_gym.kernels.jit import inlined

SCRATCH = 256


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


def part(values: NDArray[Any], start: int, stop: int) -> NDArray[Any]:
    """``values[start:stop]`` of a contiguous array, without a slice's tests of the two ends."""
    return values[start:stop]


# The rest tells numba how to compile the functions above.


def _array(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    size = length.type(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    layout = {"shape": [length], "strides": [size], "itemsize": size}
    context.populate_array(array, data=data, meminfo=None, **layout)
    return array._getvalue()


def _scratch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.return_type
    data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), SCRATCH)
    data.align = 64
    return _array(context, builder, kind, data, context.get_constant(types.intp, SCRATCH))


def _part(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, (values, start, stop) = signature.return_type, args
    assert kind.layout == "C" and kind.ndim == 1
    data = builder.gep(context.make_array(kind)(context, builder, values).data, [start])
    return _array(context, builder, kind, data, builder.sub(stop, start))


_INT = types.intp
type_callable(part)(lambda context: lambda values, start, stop: values(values, _INT, _INT))
type_callable(scratch)(lambda context: lambda kind: types.Array(kind.instance_type, 1, "C"))
lower_builtin(scratch, types.NumberClass)(_scratch)
lower_builtin(part, types.Array, _INT, _INT)(_part)
