"""Eight floats that are added or compared as one, with the processor's vector instructions.

A compiler vectorises a sum only if it may reorder it, and then the rounding depends on the
processor. Importance weights blow a last-bit difference up into another run. So sums name their
order here, and give the same bits on every machine, and with ``NUMBA_DISABLE_JIT=1``.

A set of lanes is an integer ``bits``, whose bit j stands for lane j.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fbg_gym.arrays import Floats

WIDTH = 8
ALL = 255


def filled(value: float) -> Floats:
    """Eight times ``value``."""
    return np.full(WIDTH, value, np.float64)


def lanes(values: Floats, start: int, bits: int) -> Floats:
    """``values[start + j]`` in the lanes j of ``bits``, and 0 in the rest, which are not read."""
    return np.array([values[start + j] if int(bits) >> j & 1 else 0 for j in range(WIDTH)], float)


def put(values: Floats, start: int, x: Floats) -> None:
    """Write x into eight places of a contiguous array, from ``start`` on."""
    values[start : start + WIDTH] = x


def where(bits: int, x: Floats, y: Floats) -> Floats:
    """x in the lanes of ``bits``, and y in the rest."""
    return np.where(int(bits) >> np.arange(WIDTH) & 1, x, y)


def add_some(sums: Floats, bits: int, x: Floats) -> Floats:
    """``sums + x`` in the lanes of ``bits``, which is below 256, and ``sums`` in the rest."""
    return sums + where(bits, x, filled(0.0))


def lesser(x: Floats, y: Floats) -> Floats:
    """x where it is below y, else y."""
    return np.where(x < y, x, y)


def at_most(x: Floats, y: Floats) -> int:
    """The set of lanes in which x is at most y."""
    return sum(1 << j for j in range(WIDTH) if x[j] <= y[j])


def lane_sum(x: Floats) -> float:
    """The sum of the eight."""
    return float(((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7])))


def lane_min(x: Floats) -> float:
    """The least of the eight, none of which is NaN."""
    return float(x.min())


def bit_count(bits: int) -> int:
    """The size of a set of up to 64."""
    return (int(bits) % 2**64).bit_count()


def first_bit(bits: int) -> int:
    """The least member of a set that is not empty."""
    return (int(bits) & -int(bits)).bit_length() - 1


def aligned(size: int, value: float = 0.0) -> Floats:
    """A constant array that starts on a cache line, so that no load of eight straddles two."""
    if size <= 32:
        return np.full(size, value)
    room = np.full(size + WIDTH, value)
    start = -room.ctypes.data // 8 % WIDTH
    return room[start : start + size]


# The rest tells numba how to compile the functions above, apart from aligned, and + - * on lanes.

_VECTOR, _LANE = ir.VectorType(ir.DoubleType(), WIDTH), ir.IntType(32)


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


_INT, _FLOAT = types.int64, types.float64
type_callable(filled)(lambda context: lambda value: _LANES(_FLOAT))
type_callable(lanes)(lambda context: lambda values, start, bits: _LANES(values, start, _INT))
type_callable(put)(lambda context: lambda values, start, x: types.none(values, _INT, x))
type_callable(where)(lambda context: lambda bits, x, y: _LANES(_INT, x, y))
type_callable(add_some)(lambda context: lambda sums, bits, x: _LANES(sums, _INT, x))
type_callable(lesser)(lambda context: lambda x, y: _LANES)
type_callable(at_most)(lambda context: lambda x, y: _INT)
type_callable(lane_sum)(lambda context: lambda x: _FLOAT)
type_callable(lane_min)(lambda context: lambda x: _FLOAT)
type_callable(bit_count)(lambda context: lambda bits: _INT(_INT))
type_callable(first_bit)(lambda context: lambda bits: _INT(_INT))

lower_builtin(filled, _FLOAT)(_filled)
lower_builtin(lanes, types.Array, types.Integer, _INT)(_load)
lower_builtin(put, types.Array, _INT, _Lanes)(_put)
lower_builtin(where, _INT, _Lanes, _Lanes)(_where)
lower_builtin(add_some, _Lanes, _INT, _Lanes)(_add_some)
lower_builtin(lesser, _Lanes, _Lanes)(_lesser)
lower_builtin(at_most, _Lanes, _Lanes)(_at_most)
lower_builtin(lane_sum, _Lanes)(_reduction(_instruction("fadd")))
lower_builtin(lane_min, _Lanes)(_reduction(_lesser))
lower_builtin(bit_count, _INT)(_instruction("ctpop"))
lower_builtin(first_bit, _INT)(_instruction("cttz", cgutils.false_bit))

for _sign, _name in (operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"):
    type_callable(_sign)(lambda context: lambda x, y: _LANES if x == y == _LANES else None)
    lower_builtin(_sign, _Lanes, _Lanes)(_instruction(_name))
