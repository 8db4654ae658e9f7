"""The checks that checked code makes as it runs, beyond numba's own checks of indices.

Most guard memory. The others keep integers exact, since a probe of some rounds could miss the
rounds in which one wraps around.
"""

import operator
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir, lowering
from numba.core.errors import TypingError

from fbg_gym.kernels._numba.fingerprints import is_ours
from fbg_gym.kernels._numba.object_types import without_optional

_WITH_OVERFLOW_FLAG = {
    operator.add: "sadd_with_overflow",
    operator.sub: "ssub_with_overflow",
    operator.mul: "smul_with_overflow",
}
_TOO_LARGE = "an integer needs more than 64 bits; use a float, as in float(t) ** 4"
_DOUBLE = llvm.DoubleType()


class CheckedLower(lowering.Lower):  # type: ignore[misc]
    """Translates a function whose types are known."""

    def lower_inst(self, step: Any) -> None:
        if self.context.enable_boundscheck:
            if isinstance(step, ir.SetItem | ir.StaticSetItem):
                self._check_index(step.target, getattr(step, "index_var", step.index))
            elif isinstance(step, ir.Assign) and isinstance(step.value, ir.Expr):
                self._check_expression(step.value)
        super().lower_inst(step)

    def _check_expression(self, value: Any) -> None:
        if value.op == "getitem":
            self._check_index(value.value, value.index)
        elif value.op == "static_getitem":
            self._check_index(value.value, value.index_var)
        elif value.op == "binop":
            self._check_integers(value.fn, [value.lhs, value.rhs])
        elif value.op == "inplace_binop":
            self._check_shapes(value.lhs, value.rhs)
            self._check_integers(value.immutable_fn, [value.lhs, value.rhs])
        elif value.op == "call":
            callee = getattr(self.typeof(value.func.name), "typing_key", None)
            if callee is pow and len(value.args) == 2:
                self._check_integers(operator.pow, value.args)

    def _check_index(self, array: Any, index: Any) -> None:
        """Numba does not check that a mask is as long as its array."""
        if isinstance(self._type(array), types.NumpyFlatType):
            message = "numba does not check an index into x.flat; use x.ravel()"
            raise TypingError(message, loc=self.loc)
        if not isinstance(self._type(array), types.Array) or index is None:
            return
        kind = self._type(index)
        if isinstance(kind, types.BaseTuple):
            values = cgutils.unpack_tuple(self.builder, self._value(index))
            parts = list(zip(kind, values, strict=True))
        else:
            parts = [(kind, self._value(index))]
        sizes = self._shape(array)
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

    def _check_shapes(self, target: Any, operand: Any) -> None:
        """In ``a += b``, numba does not check that b can be broadcast to a."""
        if not all(isinstance(self._type(each), types.Array) for each in (target, operand)):
            return
        for size, own in zip(self._shape(target)[::-1], self._shape(operand)[::-1], strict=False):
            differ = [self.builder.icmp_signed("!=", own, each) for each in (size, own.type(1))]
            wrong = self.builder.and_(*differ)
            self._raise_if(wrong, ValueError, "the shapes of two arrays differ")

    def _check_integers(self, sign: Any, operands: list[Any]) -> None:
        """Raise where 64 bits cannot hold the result that Python's integers give."""
        kinds = [self._type(each) for each in operands]
        if not all(isinstance(kind, types.Integer) and kind.signed for kind in kinds):
            return
        if is_ours(self.func_ir.func_id.func):
            return
        builder = self.builder
        a, b = (
            self.context.cast(builder, self._value(each), kind, types.int64)
            for each, kind in zip(operands, kinds, strict=True)
        )
        if sign in _WITH_OVERFLOW_FLAG:
            flagged = getattr(builder, _WITH_OVERFLOW_FLAG[sign])(a, b)
            self._raise_if(builder.extract_value(flagged, 1), OverflowError, _TOO_LARGE)
        elif sign in (operator.floordiv, operator.mod):
            is_zero = cgutils.is_null(builder, b)
            self._raise_if(is_zero, ZeroDivisionError, "an integer is divided by zero")
        elif sign is operator.pow:
            is_negative = cgutils.is_neg_int(builder, b)
            self._raise_if(is_negative, ValueError, "write 2.0 ** -n: an integer has no such power")
            self._check_size(self._power(builder.sitofp(a, _DOUBLE), b))
        elif sign is operator.lshift:
            factor = self._power(_DOUBLE(2.0), b)
            self._check_size(builder.fmul(builder.sitofp(a, _DOUBLE), factor))

    def _power(self, base: Any, exponent: Any) -> Any:
        power = self.builder.module.declare_intrinsic("llvm.pow", [_DOUBLE])
        return self.builder.call(power, [base, self.builder.sitofp(exponent, _DOUBLE)])

    def _check_size(self, estimate: Any) -> None:
        square = self.builder.fmul(estimate, estimate)
        too_large = self.builder.fcmp_ordered(">=", square, _DOUBLE(2.0**126))
        self._raise_if(too_large, OverflowError, _TOO_LARGE)

    def _type(self, variable: Any) -> Any:
        return without_optional(self.typeof(variable.name))

    def _value(self, variable: Any) -> Any:
        """Its value as :meth:`_type`. Where an optional value is None, this raises a TypeError."""
        value = self.loadvar(variable.name)
        kind = self.typeof(variable.name)
        return self.context.cast(self.builder, value, kind, without_optional(kind))

    def _shape(self, variable: Any) -> Any:
        array = self.context.make_helper(self.builder, self._type(variable), self._value(variable))
        return cgutils.unpack_tuple(self.builder, array.shape)

    def _raise_if(self, condition: Any, error: type[Exception], words: str) -> None:
        where = f"In {self.func_ir.func_id.func_qualname}, at line {self.loc.line}"
        with self.builder.if_then(condition, likely=False):
            self.return_exception(error, (f"{where}, {words}.",), loc=self.loc)
