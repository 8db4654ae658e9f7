"""The decorators behind all compiled functions. They compile on first call and cache on disk."""

import contextlib
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeVar, cast

import cloudpickle
import numba
from numba.core.registry import CPUDispatcher
from numba.extending import is_jitted

from fbg_gym.kernels.cache import SourceCache, captured, describe, digest
from fbg_gym.kernels.llvm_pipeline import WholeCompiler
from fbg_gym.kernels.routines import Routine

Function = TypeVar("Function", bound=Callable[..., Any])

JIT_ENABLED: bool = not numba.config.DISABLE_JIT


class Compiled(CPUDispatcher):  # type: ignore[misc]
    """A function that both Python and compiled code can call."""

    def __init__(self, function: FunctionType, cache: bool, options: dict[str, Any]) -> None:
        self.routine = Routine(function, **options)
        whole = {**self.routine.options, "nopython": True, "nogil": True, "no_cfunc_wrapper": True}
        super().__init__(function, {}, whole, pipeline_class=WholeCompiler)
        if cache:
            with contextlib.suppress(RuntimeError):  # No folder is writable: compile each time.
                self._cache = SourceCache(function)

    @property
    def _numba_type_(self) -> Any:
        return self.routine._numba_type_

    def __reduce__(self) -> Any:
        function = self.py_func
        if "<locals>" in function.__qualname__ or function.__module__ == "__main__":
            return _unpickled, (cloudpickle.dumps(function), self.routine.options)
        return function.__qualname__


def _unpickled(function: bytes, options: dict[str, Any]) -> Compiled:
    return Compiled(cloudpickle.loads(function), False, options)


def compiled(function: Function, **options: Any) -> Function:
    """Compile ``function``, which then runs without the GIL and divides as NumPy does.

    Each closure gets its own symbol and its own cache file.
    """
    if not JIT_ENABLED:
        return function
    plain = cast(FunctionType, function)
    if plain.__closure__:
        plain.__qualname__ += "." + digest(map(describe, captured(plain)))
    return cast(Function, Compiled(plain, True, options))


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
