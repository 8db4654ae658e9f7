"""Eight floats that are added or compared as one, with the processor's vector instructions.

A compiler vectorises a sum only if it may reorder it, and then the rounding depends on the
processor. Importance weights blow a last-bit difference up into another run. So sums name their
order here, and give the same bits on every machine, and with ``NUMBA_DISABLE_JIT=1``.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from fbg_gym._arrays import Floats, Losses

WIDTH = 8
ALL = 255
SCRATCH = 256
_VECTOR, _LANE = ir.VectorType(ir.DoubleType(), WIDTH), ir.IntType(32)


def no_lanes() -> Floats:
    """Eight zeros."""
    return np.zeros(WIDTH)


def lanes(values: Floats, start: int, bits: int) -> Floats:
    """``values[start + j]`` where bit j of ``bits`` is set, else 0. All eight must exist."""
    return np.where(int(bits) >> np.arange(WIDTH) & 1, values[start : start + WIDTH], 0.0)


def lane_sum(x: Floats) -> float:
    """The sum of the eight."""
    return float(((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7])))


def lesser(x: Floats, y: Floats) -> Floats:
    """x where it is below y, else y."""
    return np.where(x < y, x, y)


def lane_min(x: Floats) -> float:
    """The least of the eight, none of which is NaN."""
    return float(x.min())


def lane_count(x: Floats, value: float) -> int:
    """How many of the eight equal ``value``."""
    return int(np.count_nonzero(x == value))


def aligned(size: int, value: float = 0.0) -> Floats:
    """A constant array that starts on a cache line, so that no load of eight straddles two."""
    if size <= 32:
        return np.full(size, value)
    room = np.full(size + WIDTH, value)
    start = -room.ctypes.data // 8 % WIDTH
    return room[start : start + size]


def scratch() -> Losses:
    """Room for ``SCRATCH`` losses, which lasts until the compiled function that asks returns.

    It surely overlaps no other array, so a loop that writes there can be vectorised whatever it
    reads.
    """
    return np.empty(SCRATCH, np.float32)


# The rest tells numba how to compile the functions above, apart from aligned, and ``+``.


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


type_callable(no_lanes)(lambda context: lambda: _LANES)
type_callable(lanes)(lambda context: lambda values, start, bits: _LANES)
type_callable(lane_sum)(lambda context: lambda x: types.float64)
type_callable(scratch)(lambda context: lambda: types.CPointer(types.float32))
type_callable(lesser)(lambda context: lambda x, y: _LANES)
type_callable(lane_min)(lambda context: lambda x: types.float64)
type_callable(lane_count)(lambda context: lambda x, value: types.int64)
type_callable(operator.add)(lambda context: lambda x, y: _LANES if x == y == _LANES else None)


def _zeros(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _VECTOR(None)


def _stack(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.alloca_once(builder, ir.FloatType(), SCRATCH)


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    start = context.cast(builder, args[1], signature.args[1], types.intp)
    bits = context.cast(builder, args[2], signature.args[2], types.uint8)

    def pointer(j: int) -> Any:
        index = builder.add(start, start.type(j))
        return cgutils.get_item_pointer(context, builder, kind, array, [index])

    if kind.layout == "C" and kind.dtype == types.float64:
        vector = builder.load(builder.bitcast(pointer(0), _VECTOR.as_pointer()), align=8)
    else:
        vector = _VECTOR(None)
        for j in range(WIDTH):
            value = context.cast(builder, builder.load(pointer(j)), kind.dtype, types.float64)
            vector = builder.insert_element(vector, value, _LANE(j))
    mask = builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))
    return builder.select(mask, vector, _VECTOR(None))


def _add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.fadd(*args)


def _lesser(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", *args), *args)


def _reduction(combine: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        for step in (4, 2, 1):
            order = ir.VectorType(_LANE, WIDTH)([j ^ step for j in range(WIDTH)])
            partners = builder.shuffle_vector(vector, vector, order)
            vector = combine(context, builder, signature, (vector, partners))
        return builder.extract_element(vector, _LANE(0))

    return build


def _count(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), args[1], _LANE(0))
    copies = builder.shuffle_vector(first, first, ir.VectorType(_LANE, WIDTH)(None))
    bits = builder.bitcast(builder.fcmp_ordered("==", args[0], copies), ir.IntType(WIDTH))
    return builder.ctpop(builder.zext(bits, ir.IntType(64)))


lower_builtin(scratch)(_stack)
lower_builtin(no_lanes)(_zeros)
lower_builtin(lanes, types.Array, types.Integer, types.Integer)(_load)
lower_builtin(operator.add, _Lanes, _Lanes)(_add)
lower_builtin(lesser, _Lanes, _Lanes)(_lesser)
lower_builtin(lane_sum, _Lanes)(_reduction(_add))
lower_builtin(lane_min, _Lanes)(_reduction(_lesser))
lower_builtin(lane_count, _Lanes, types.float64)(_count)
