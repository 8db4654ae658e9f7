"""Where numba would quietly differ from Python, checked code follows Python or is refused."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir, lowering
from numba.core.errors import TypingError
from numba.core.ir_utils import get_definition, guard
from numba.np import arrayobj

_WIDTHS = types.Boolean, types.Integer, types.Float
_DTYPES = {bool: np.bool_, int: np.int64, float: np.float64}


def name_dtypes(code: Any) -> None:
    """Read the ``int`` of ``dtype=int`` and of ``x.astype(int)`` as NumPy does."""
    for call in (each for block in code.blocks.values() for each in block.find_exprs("call")):
        callee = guard(get_definition, code, call.func)
        if getattr(callee, "op", None) != "getattr":  # Such as isinstance and map.
            continue
        for argument in (*call.args, *dict(call.kws).values()):
            given = guard(get_definition, code, argument)
            if isinstance(given, ir.Global) and isinstance(given.value, type):
                given.value = _DTYPES.get(given.value, given.value)


class FaithfulLower(lowering.Lower):  # type: ignore[misc]
    """Translates a function whose types are known."""

    def lower_inst(self, step: Any) -> None:
        if self.context.enable_boundscheck:
            self._check(step)
        super().lower_inst(step)

    def lower_binop(self, result: Any, expression: Any, sign: Any) -> Any:
        """``a /= a[0]`` must read the row as it was before, so copy what may overlap."""
        operands, builder = (expression.lhs, expression.rhs), self.builder
        kinds, plain = [self.typeof(each.name) for each in operands], super().lower_binop
        in_place = expression.op == "inplace_binop" and self.context.enable_boundscheck
        if not (in_place and all(isinstance(kind, types.Array) for kind in kinds)):
            return plain(result, expression, sign)
        for size, own in zip(*(self._shape(each)[::-1] for each in operands), strict=False):
            differ = [builder.icmp_signed("!=", own, each) for each in (size, own.type(1))]
            self._raise_if(builder.and_(*differ), ValueError, "the shapes of two arrays differ")
        extents = [end for each in operands for end in self._extents(each)]
        out = cgutils.alloca_once(builder, self.context.get_value_type(result))
        overlap = arrayobj.extents_may_overlap(self.context, builder, *extents)
        with builder.if_else(overlap, likely=False) as (shared, apart):
            with shared:
                values = [self.loadvar(each.name) for each in operands]
                copying = lambda a, b: sign(a, b.copy())  # noqa: E731
                value = self.context.compile_internal(builder, copying, result(*kinds), values)
                builder.store(value, out)
            with apart:
                builder.store(plain(result, expression, sign), out)
        return builder.load(out)

    def _check(self, step: Any) -> None:
        if isinstance(step, ir.SetItem | ir.StaticSetItem):
            self._check_index(step.target, getattr(step, "index_var", step.index))
            self._check_item(self.typeof(step.target.name), step.value)
        if not (isinstance(step, ir.Assign) and isinstance(value := step.value, ir.Expr)):
            return
        if isinstance(self.typeof(step.target.name), types.Set):
            self._refuse("a compiled set has another order than Python's; use a mask or np.unique")
        if value.op == "getitem":
            self._check_index(value.value, value.index)
        elif value.op == "static_getitem":
            self._check_index(value.value, value.index_var)
        elif value.op in ("binop", "inplace_binop"):
            self._check_call(value.fn, [value.lhs, value.rhs])
        elif value.op == "call":
            callee = self.typeof(value.func.name)
            operands = [*value.args, *dict(value.kws).values()]
            function = getattr(callee, "typing_key", None)
            if function == (types.Array, "clip"):
                function = np.clip
                operands.insert(0, self.func_ir.get_definition(value.func).value)
            self._check_call(function, operands)

    def _check_call(self, function: Any, operands: list[Any]) -> None:
        kinds = [self.typeof(each.name) for each in operands]
        if function in (operator.add, operator.iadd) and _all(kinds, types.Boolean):
            self._refuse("True + True is 2 in Python and True in NumPy; write int(a) + int(b)")
        if function is np.clip and any(_width(each) > _width(kinds[0]) for each in kinds[1:3]):
            self._refuse("numba would round these bounds to integers; clip x.astype(np.float64)")
        if function in (operator.pow, operator.ipow, pow, np.power) and _all(kinds, types.Integer):
            power = self.loadvar(operands[1].name)
            self._raise_if(
                self.builder.icmp_signed("<", power, power.type(0)),
                ValueError,
                "write 2.0 ** -n: an integer has no such power",
            )

    def _check_item(self, holder: Any, item: Any) -> None:
        if isinstance(holder, types.List) and _width(self.typeof(item.name)) > _width(holder):
            self._refuse(
                f"this list holds {holder.dtype}, and would round what is put into it; start it "
                "with the type that it will hold, as in [0.0] * n"
            )

    def _check_index(self, array: Any, index: Any) -> None:
        kind = self.typeof(array.name)
        if isinstance(kind, types.NumpyFlatType):
            self._refuse("numba does not check an index into x.flat; use x.ravel()")
        if not isinstance(kind, types.Array) or index is None:
            return
        whole = self.typeof(index.name), self.loadvar(index.name)
        parts, sizes = [whole], self._shape(array)
        if isinstance(whole[0], types.BaseTuple):
            parts = list(zip(whole[0], cgutils.unpack_tuple(self.builder, whole[1]), strict=True))
        for part, value in parts:
            if isinstance(part, types.EllipsisType | types.NoneType):
                return
            if not (isinstance(part, types.Array) and isinstance(part.dtype, types.Boolean)):
                sizes = sizes[1:]
                continue
            shape = self.context.make_helper(self.builder, part, value).shape
            for own in cgutils.unpack_tuple(self.builder, shape):
                wrong = self.builder.icmp_signed("!=", sizes.pop(0), own)
                self._raise_if(wrong, IndexError, "a mask and its array differ in length")

    def _array(self, variable: Any) -> Any:
        kind = self.typeof(variable.name)
        return self.context.make_helper(self.builder, kind, self.loadvar(variable.name))

    def _shape(self, variable: Any) -> Any:
        return cgutils.unpack_tuple(self.builder, self._array(variable).shape)

    def _extents(self, variable: Any) -> Any:
        kind, array = self.typeof(variable.name), self._array(variable)
        steps = self._shape(variable), cgutils.unpack_tuple(self.builder, array.strides)
        return arrayobj.get_array_memory_extents(
            self.context, self.builder, kind, array, *steps, array.data
        )

    def _raise_if(self, condition: Any, error: type[Exception], words: str) -> None:
        with self.builder.if_then(condition, likely=False):
            self.return_exception(error, (f"At line {self.loc.line}, {words}.",), loc=self.loc)

    def _refuse(self, reason: str) -> None:
        raise TypingError(reason, loc=self.loc)


def _all(kinds: list[Any], family: type) -> bool:
    return all(isinstance(kind, family) for kind in kinds)


def _width(kind: Any) -> int:
    """0 for flags, 1 for integers and 2 for floats, alone or in a container; else -1."""
    kind = getattr(kind, "dtype", kind)
    return next((i for i, family in enumerate(_WIDTHS) if isinstance(kind, family)), -1)
