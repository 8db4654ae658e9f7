"""Eight floats that are added as one, with the processor's vector instructions.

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

from fbg_gym._arrays import Floats

WIDTH = 8
ALL = 255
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


# The rest tells numba how to compile the three functions above, and ``+``.


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


type_callable(no_lanes)(lambda context: lambda: _LANES)
type_callable(lanes)(lambda context: lambda values, start, bits: _LANES)
type_callable(lane_sum)(lambda context: lambda x: types.float64)
type_callable(operator.add)(lambda context: lambda x, y: _LANES if x == y == _LANES else None)


def _zeros(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _VECTOR(None)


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


def _sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = args[0]
    for step in (4, 2, 1):
        partners = ir.VectorType(_LANE, WIDTH)([j ^ step for j in range(WIDTH)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _LANE(0))


lower_builtin(no_lanes)(_zeros)
lower_builtin(lanes, types.Array, types.Integer, types.Integer)(_load)
lower_builtin(operator.add, _Lanes, _Lanes)(_add)
lower_builtin(lane_sum, _Lanes)(_sum)
