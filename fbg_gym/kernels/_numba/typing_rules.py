"""Where our functions are typed by other rules than numba's."""

import contextlib
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import typing
from numba.core.errors import TypingError

from fbg_gym.kernels._numba.object_types import (
    Object,
    Struct,
    Widen,
    is_assignable,
    without_optional,
)


class TypingRules:
    """Stands in for numba's typing context while one of our functions is typed."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        """The signature of a call or an operator."""

        def resolve(convert: Callable[[Any], Any]) -> Any:
            named = {name: convert(kind) for name, kind in dict(kws).items()}
            return self._context.resolve_function_type(function, tuple(map(convert, args)), named)

        if not any(isinstance(kind, types.Optional) for kind in (*args, *dict(kws).values())):
            return self._context.resolve_function_type(function, args, kws)
        # An attribute that starts as None may be None as far as its type says. A function that
        # cannot take that gets the value inside, and None is then a TypeError, as in Python.
        with contextlib.suppress(Exception):
            if (signature := resolve(lambda kind: kind)) is not None:
                return signature
        return resolve(without_optional)

    def resolve_setattr(self, target: Any, name: str, value: Any) -> Any:
        """The signature of ``target.name = value``. Numba would cut a float down to an integer."""
        if not isinstance(target, Object):
            return self._context.resolve_setattr(target, name, value)
        value = types.unliteral(value)
        field = target.fields.get(name)
        if not is_assignable(value):
            raise TypingError(f"only a number, an array or None can be assigned to {name!r}")
        if not isinstance(target, Struct) or (field is not None and name not in target.assigned):
            raise TypingError(
                f"{name!r} cannot be assigned; an array can be filled, as in x[:] = y"
            )
        value = _with_readonly(value, False)
        if field == types.int64 and isinstance(value, types.Integer):
            value = field
        wide = value if field is None else self._context.unify_pairs(field, value)
        if wide is None:
            raise TypingError(
                f"{name!r} starts as {field} and is assigned {value}; give it that type in reset"
            )
        if wide != field:
            raise Widen(target, name, wide)
        return typing.signature(types.void, target, _with_readonly(field, True))


def _with_readonly(kind: Any, readonly: bool) -> Any:
    if isinstance(kind, types.Optional):
        return types.Optional(_with_readonly(kind.type, readonly))
    return kind.copy(readonly=readonly) if isinstance(kind, types.Array) else kind
