"""Rewrites everyday Python in a checked function into what numba can compile, before typing."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.ir_utils import build_definitions, get_definition, guard, mk_unique_var
from numba.extending import register_jitable

from fbg_gym.kernels._numba.numpy_overloads import dot_method, product
from fbg_gym.kernels._numba.object_types import Object, is_array

_DTYPES = {bool: np.bool_, int: np.int64, float: np.float64}


def rewrite(code: Any, arguments: tuple[Any, ...]) -> None:
    """Change ``code``, which is numba's IR of a function that gets arguments of these types."""
    for block in code.blocks.values():
        for step in list(block.find_insts(ir.Assign)):
            value = step.value
            if not isinstance(value, ir.Expr):
                continue
            if value.op == "getattr" and _type_of(code, value, arguments) == types.none:
                step.value = ir.Const(None, step.loc)  # So `if self.x is None` keeps one branch.
            elif value.op == "binop" and value.fn is operator.matmul:
                _call_instead(block, step, product, [value.lhs, value.rhs])
            elif value.op == "unary" and value.fn is operator.not_:
                if _is_number_or_none(code, value.value, arguments):
                    _call_instead(block, step, _is_false, [value.value])
            elif value.op == "call":
                _rewrite_call(code, block, step, arguments)
    code._definitions = build_definitions(code.blocks)


def _type_of(code: Any, value: Any, arguments: tuple[Any, ...]) -> Any:
    """The type of an argument or of an attribute of one, such as ``self.eta``; else None."""
    if isinstance(value, ir.Arg):
        return arguments[value.index]
    if isinstance(value, ir.Expr) and value.op == "getattr":
        owner = _type_of(code, guard(get_definition, code, value.value), arguments)
        return owner.fields.get(value.attr) if isinstance(owner, Object) else None
    return None


def _is_number_or_none(code: Any, variable: Any, arguments: tuple[Any, ...]) -> bool:
    kind = _type_of(code, guard(get_definition, code, variable), arguments)
    return isinstance(kind, types.Optional) and not is_array(kind)


@register_jitable  # type: ignore[untyped-decorator]
def _is_true(value: Any) -> bool:
    """The test of ``if self.last:`` and of ``self.last or 0``. Numba's own fails on None."""
    return bool(value is not None and value != 0)


@register_jitable  # type: ignore[untyped-decorator]
def _is_false(value: Any) -> bool:
    return not _is_true(value)


def _rewrite_call(code: Any, block: Any, step: Any, arguments: tuple[Any, ...]) -> None:
    call = step.value
    callee = guard(get_definition, code, call.func)
    has_two_operands = len(call.args) == 2 and not call.kws
    if isinstance(callee, ir.Global | ir.FreeVar):
        if has_two_operands and (callee.value is np.dot or callee.value is np.matmul):
            _call_instead(block, step, product, call.args)
        elif callee.value is bool and any(
            _is_number_or_none(code, x, arguments) for x in call.args
        ):
            _call_instead(block, step, _is_true, call.args)
        return
    if not (isinstance(callee, ir.Expr) and callee.op == "getattr"):
        return
    owner = guard(get_definition, code, callee.value)
    is_numpys = isinstance(owner, ir.Global | ir.FreeVar) and owner.value is np
    if is_numpys and has_two_operands and callee.attr in ("dot", "matmul"):
        callee.attr = "dot"  # It is still looked up, and numba has no np.matmul.
        _call_instead(block, step, product, call.args)
    elif callee.attr == "dot" and len(call.args) == 1 and not call.kws:
        _call_instead(block, step, dot_method, [callee.value, *call.args])
    else:
        _name_dtypes(code, call)


def _name_dtypes(code: Any, call: Any) -> None:
    """Read the ``int`` of ``dtype=int`` and of ``x.astype(int)`` as NumPy does."""
    for argument in (*call.args, *dict(call.kws).values()):
        given = guard(get_definition, code, argument)
        if isinstance(given, ir.Global) and isinstance(given.value, type):
            given.value = _DTYPES.get(given.value, given.value)


def _call_instead(block: Any, step: Any, function: Any, operands: list[Any]) -> None:
    callee = ir.Var(block.scope, mk_unique_var("$callee"), step.loc)
    load = ir.Assign(ir.Global(function.__name__, function, step.loc), callee, step.loc)
    place = next(i for i, each in enumerate(block.body) if each is step)
    block.body.insert(place, load)
    step.value = ir.Expr.call(callee, operands, (), step.loc)
