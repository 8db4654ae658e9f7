"""The LLVM code of ``kernels.hints``."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed

SCRATCH = 256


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
    kind = signature.return_type
    values, start, stop = args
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


INTRINSICS = {
    "scratch": (lambda kind: types.Array(kind.instance_type, 1, "C"), _scratch),
    "part": (lambda values, start, stop: values(values, types.intp, types.intp), _part),
    "seldom": (lambda condition: types.boolean(types.boolean), _seldom),
    "only_if": (lambda condition, value: types.Optional(value)(types.boolean, value), _only_if),
}
