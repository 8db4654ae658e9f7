"""Calls by address, which let one compiled loop use any kernel without being compiled again.

Numba's first-class functions do the same, but look the address up anew on each entry from Python,
which costs as much as a thousand rounds.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from fbg_gym.kernels.cache import fields_of
from fbg_gym.kernels.jit import JIT_ENABLED, kernel
from fbg_gym.kernels.types import INT


def by_address(signature: Any) -> tuple[Callable[[Any], Any], Callable[..., Any]]:
    """``address(kernel)``, for Python, and ``call(address, arguments)``, for compiled code.

    The kernel must not be ``inlined``, which leaves no code at an address.
    """
    if not JIT_ENABLED:
        return lambda function: function, lambda function, arguments: function(*arguments)

    @functools.cache
    def address(function: Any) -> int:
        function.compile(signature.args)
        result = function.overloads[signature.args]
        assert result.signature == signature, f"{function} is {result.signature}, not {signature}"
        return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        convention, kinds = context.call_conv, (signature.return_type, signature.args)
        callee = builder.inttoptr(args[0], convention.get_function_type(*kinds).as_pointer())
        values = [builder.extract_value(args[1], i) for i in range(len(signature.args))]
        status, value = convention.call_function(builder, callee, *kinds, values)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return value

    def call(typing: Any, address: Any, arguments: Any) -> Any:
        return signature.return_type(INT, numba.types.Tuple(signature.args)), build

    caller = intrinsic(call)
    caller.description = str(signature)
    return address, caller


def with_state(signature: Any) -> tuple[Callable[[Any, Any], Any], Callable[..., Any]]:
    """As :func:`by_address`, for kernels whose first argument is a named tuple of any type.

    Returns:
        ``bind(kernel, state)``, which gives an array that stands for both, and
        ``call(bound, arguments)``. Keep ``state`` alive for as long as the array is used.
    """
    if not JIT_ENABLED:
        return functools.partial, lambda function, arguments: function(*arguments)
    address, call_at = by_address(signature.return_type(INT, numba.types.Tuple(signature.args)))

    known: dict[tuple[Any, bytes], tuple[int, int]] = {}  # Typing a state takes a millisecond.

    def bind(function: Any, state: Any) -> Any:
        key = function, compute_fingerprint(state)
        if key not in known:
            kind, target = numba.typeof(state), cpu_target.target_context
            size = target.get_abi_sizeof(target.get_value_type(kind))
            known[key] = address(_on_stored(function, kind)), size
        bound = np.empty(2 + known[key][1] // 8 + 1, np.int64)
        bound[0], bound[1] = known[key][0], bound[2:].ctypes.data
        _keep(state, bound[1])
        return bound

    @kernel
    def call(bound: Any, arguments: Any) -> Any:
        return call_at(bound[0], (bound[1], arguments))

    return bind, call


@functools.cache
def _on_stored(function: Any, kind: Any) -> Any:
    @intrinsic  # type: ignore[untyped-decorator]
    def stored(typing: Any, place: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            pointer = builder.inttoptr(args[0], context.get_value_type(kind).as_pointer())
            return builder.load(pointer)

        return kind(INT), build

    stored.description = f"{kind}{fields_of(kind)}"

    def on_stored(place: int, arguments: Any) -> Any:
        return function(stored(place), *arguments)

    return kernel(on_stored, no_cpython_wrapper=True)


def _store(typing: Any, state: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[0], builder.inttoptr(args[1], args[0].type.as_pointer()))
        return context.get_dummy_value()

    return numba.void(state, INT), build


_write = intrinsic(_store)


@kernel
def _keep(state: Any, place: int) -> None:
    _write(state, place)
