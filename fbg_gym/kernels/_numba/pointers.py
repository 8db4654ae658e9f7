"""The compiled side of ``kernels.function_pointers``."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from fbg_gym.kernels._numba.dispatcher import cached
from fbg_gym.kernels._numba.fingerprints import describe

_KERNEL = {"_nrt": False}


def by_address(signature: Any) -> tuple[Callable[[Any], Any], Callable[..., Any]]:
    """See ``kernels.function_pointers.by_address``."""

    @functools.cache
    def address(function: Any) -> int:
        function.compile(signature.args)
        result = function.overloads[signature.args]
        assert result.signature == signature, f"{function} is {result.signature}, not {signature}"
        return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        convention = context.call_conv
        kinds = signature.return_type, signature.args
        callee = builder.inttoptr(args[0], convention.get_function_type(*kinds).as_pointer())
        values = [builder.extract_value(args[1], i) for i in range(len(signature.args))]
        status, value = convention.call_function(builder, callee, *kinds, values)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return value

    def call(typing: Any, address: Any, arguments: Any) -> Any:
        return signature.return_type(types.int64, types.Tuple(signature.args)), build

    caller = intrinsic(call)
    caller.description = describe((signature.return_type, signature.args))
    return address, caller


def with_state(signature: Any) -> tuple[Callable[[Any, Any], Any], Callable[..., Any]]:
    """See ``kernels.function_pointers.with_state``."""
    address, call_at = by_address(signature.return_type(types.int64, types.Tuple(signature.args)))
    known: dict[tuple[Any, bytes], tuple[int, int]] = {}  # Typing a state takes a millisecond.

    def bind(function: Any, state: Any) -> Any:
        key = function, compute_fingerprint(state)
        if key not in known:
            kind = numba.typeof(state)
            target = cpu_target.target_context
            size = target.get_abi_sizeof(target.get_value_type(kind))
            known[key] = address(_on_stored(function, kind)), size
        code, size = known[key]
        bound = np.empty(2 + size // 8 + 1, np.int64)  # Two addresses, and then the state.
        bound[0] = code
        bound[1] = bound[2:].ctypes.data
        _keep(state, bound[1])
        return bound

    def call(bound: Any, arguments: Any) -> Any:
        return call_at(bound[0], (bound[1], arguments))

    return bind, cached(call, _KERNEL)


@functools.cache
def _on_stored(function: Any, kind: Any) -> Any:
    """``function``, taking the address of its state in place of the state."""

    @intrinsic  # type: ignore[untyped-decorator]
    def stored(typing: Any, place: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            pointer = builder.inttoptr(args[0], context.get_value_type(kind).as_pointer())
            return builder.load(pointer)

        return kind(types.int64), build

    stored.description = describe(kind)

    def on_stored(place: int, arguments: Any) -> Any:
        return function(stored(place), *arguments)

    return cached(on_stored, {**_KERNEL, "no_cpython_wrapper": True})


def _store(typing: Any, state: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[0], builder.inttoptr(args[1], args[0].type.as_pointer()))
        return context.get_dummy_value()

    return types.void(state, types.int64), build


_write = intrinsic(_store)


def _write_state(state: Any, place: int) -> None:
    _write(state, place)


_keep = cached(_write_state, _KERNEL)
