"""The decorators behind all compiled functions. They compile on first call and cache on disk."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

JIT_ENABLED: bool = not numba.config.DISABLE_JIT

if JIT_ENABLED:
    from fbg_gym.kernels._numba import dispatcher, intrinsics


def compiled(function: Function, **options: Any) -> Function:
    """Compile ``function``, which then runs without the GIL and divides as NumPy does."""
    if not JIT_ENABLED:
        return function
    return cast(Function, dispatcher.cached(function, options))


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that runs every round.

    It skips reference counting, which otherwise costs more than a small round does. In return it
    cannot create or return arrays, nor call a function that does: it writes into those that it is
    given.
    """
    return compiled(function, _nrt=False, **options)


def inlined(function: Function) -> Function:
    """Compile a small kernel that is always merged into its callers, so their loops vectorise."""
    return kernel(function, forceinline=True)


def intrinsic(function: Function) -> Function:
    """Compiled callers get the LLVM code that ``_numba`` has under this function's name.

    The body says what that code does, and is what Python runs.
    """
    if JIT_ENABLED:
        intrinsics.register(function)
    return function


def is_compiled(value: Any) -> bool:
    """Whether ``value`` is a compiled function, ours or a user's. Its source is its ``py_func``."""
    return bool(is_jitted(value))


def recompiled(function: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    """A user's numba function, made again from its ``py_func`` and its ``targetoptions``."""
    return numba.jit(**options)(function)


def compile_now(function: Any, *arguments: Any) -> None:
    """Compile ``function`` for these arguments in this thread, if it has never been compiled."""
    if getattr(function, "signatures", None) == []:
        function.compile(tuple(map(numba.typeof, arguments)))
