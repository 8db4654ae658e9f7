"""What helps the compiler to make a kernel fast. None of it changes a result."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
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


def seldom(condition: Any) -> bool:
    """``condition``, which is so seldom true that the code for it is kept out of the way."""
    return bool(condition)


def only_if(condition: bool, value: Any) -> Any:
    """``value if condition else None``, without a branch."""
    return value if condition else None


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


def _seldom(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    shape = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
    expect = cgutils.get_or_insert_function(builder.module, shape, "llvm.expect.i1")
    return builder.call(expect, [args[0], cgutils.false_bit])


def _only_if(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    result = context.make_helper(builder, signature.return_type)
    result.valid, result.data = args
    return impl_ret_borrowed(context, builder, signature.return_type, result._getvalue())


_INT = types.intp
type_callable(only_if)(lambda context: lambda condition, value: types.Optional(value))
lower_builtin(only_if, types.boolean, types.Any)(_only_if)
type_callable(seldom)(lambda context: lambda condition: types.boolean(types.boolean))
lower_builtin(seldom, types.boolean)(_seldom)
type_callable(part)(lambda context: lambda values, start, stop: values(values, _INT, _INT))
type_callable(scratch)(lambda context: lambda kind: types.Array(kind.instance_type, 1, "C"))
lower_builtin(scratch, types.NumberClass)(_scratch)
lower_builtin(part, types.Array, _INT, _INT)(_part)
