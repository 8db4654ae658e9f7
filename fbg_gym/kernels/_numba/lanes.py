"""The LLVM code of ``kernels.lanes``."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_LANE = ir.IntType(32)
_INT, _FLOAT = types.int64, types.float64


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _has_masks(context: Any) -> bool:
    return "+avx512f" in context.codegen().magic_tuple()[2].split(",")


def _mask(context: Any, builder: Any, bits: Any) -> Any:
    """A plain bit cast would be built up lane by lane, without AVX-512."""
    if _has_masks(context):
        flags = ir.VectorType(ir.IntType(1), WIDTH)
        return builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), flags)
    words = ir.VectorType(bits.type, WIDTH)
    first = builder.insert_element(words(None), bits, _LANE(0))
    each = builder.shuffle_vector(first, first, ir.VectorType(_LANE, WIDTH)(None))
    own = words([1 << j for j in range(WIDTH)])
    return builder.icmp_unsigned("==", builder.and_(each, own), own)


def _filled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), args[0], _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, WIDTH)(None))


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    start = context.cast(builder, args[1], signature.args[1], types.intp)
    mask = _mask(context, builder, args[2])

    def pointer(index: Any) -> Any:
        return cgutils.get_item_pointer(context, builder, kind, array, [index])

    vector = _VECTOR(None)
    if kind.layout == "C" and kind.dtype == types.float64:
        given = builder.bitcast(pointer(start), _VECTOR.as_pointer()), _LANE(8), mask, vector
        shape = ir.FunctionType(_VECTOR, [value.type for value in given])
        load = cgutils.get_or_insert_function(builder.module, shape, "llvm.masked.load.v8f64.p0")
        return builder.call(load, given)
    for j in range(WIDTH):
        wanted = builder.extract_element(mask, _LANE(j))
        index = builder.select(wanted, builder.add(start, start.type(j)), start.type(0))
        value = context.cast(builder, builder.load(pointer(index)), kind.dtype, types.float64)
        vector = builder.insert_element(vector, value, _LANE(j))
    return builder.select(mask, vector, _VECTOR(None))


def _put(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    builder.store(args[2], builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer()), 8)
    return context.get_dummy_value()


def _where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(_mask(context, builder, args[0]), *args[1:])


def _add_some(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Without AVX-512, times 0 or 1 from a table: exact for finite x, and faster than a mask."""
    if _has_masks(context):
        mask = _mask(context, builder, args[1])
        return builder.select(mask, builder.fadd(args[0], args[2]), args[0])
    table = builder.module.globals.get("fbg_flags")
    if table is None:
        rows = [_VECTOR([float(byte >> j & 1) for j in range(WIDTH)]) for byte in range(256)]
        flags = ir.ArrayType(_VECTOR, 256)(rows)
        table = cgutils.global_constant(builder.module, "fbg_flags", flags, "linkonce_odr")
        table.align = 64
    shape = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, shape, "llvm.fmuladd.v8f64")
    flagged = builder.load(builder.gep(table, [_LANE(0), args[1]]))
    return builder.call(fused, [flagged, args[2], args[0]])


def _lesser(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *args), *args)


def _at_most(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _marked(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    cells = ir.VectorType(ir.IntType(8), 64)
    place = builder.bitcast(builder.gep(data, [args[1]]), cells.as_pointer())
    flags = builder.icmp_unsigned("!=", builder.load(place, align=1), cells(None))
    return builder.bitcast(flags, ir.IntType(64))


def _instruction(name: str, *more: Any) -> Any:
    return lambda context, builder, signature, args: getattr(builder, name)(*args, *more)


def _reduction(combine: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        for step in (4, 2, 1):
            order = ir.VectorType(_LANE, WIDTH)([j ^ step for j in range(WIDTH)])
            partners = builder.shuffle_vector(vector, vector, order)
            vector = combine(context, builder, signature, (vector, partners))
        return builder.extract_element(vector, _LANE(0))

    return build


INTRINSICS = {
    "filled": (lambda value: _LANES(_FLOAT), _filled),
    "lanes": (lambda values, start, bits: _LANES(values, start, _INT), _load),
    "put": (lambda values, start, x: types.none(values, _INT, x), _put),
    "where": (lambda bits, x, y: _LANES(_INT, x, y), _where),
    "add_some": (lambda sums, bits, x: _LANES(sums, _INT, x), _add_some),
    "lesser": (lambda x, y: _LANES(_LANES, _LANES), _lesser),
    "at_most": (lambda x, y: _INT(_LANES, _LANES), _at_most),
    "lane_sum": (lambda x: _FLOAT(_LANES), _reduction(_instruction("fadd"))),
    "lane_min": (lambda x: _FLOAT(_LANES), _reduction(_lesser)),
    "marked": (lambda mask, start: _INT(mask, _INT), _marked),
    "bit_count": (lambda bits: _INT(_INT), _instruction("ctpop")),
    "first_bit": (lambda bits: _INT(_INT), _instruction("cttz", cgutils.false_bit)),
}

# These apply to two operands of our own type, and so to no code but ours.
for _sign, _name in (operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"):
    type_callable(_sign)(lambda context: lambda x, y: _LANES if x == y == _LANES else None)
    lower_builtin(_sign, _Lanes, _Lanes)(_instruction(_name))
