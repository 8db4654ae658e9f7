"""Compiled functions, as Python calls them."""

from types import FunctionType
from typing import Any

import cloudpickle
from numba.core.registry import CPUDispatcher

from fbg_gym.kernels._numba.cache import DiskCache
from fbg_gym.kernels._numba.fingerprints import describe, digest
from fbg_gym.kernels._numba.llvm_pipeline import WholeCompiler
from fbg_gym.kernels._numba.routines import Routine


class Compiled(CPUDispatcher):  # type: ignore[misc]
    """A function that both Python and compiled code can call."""

    def __init__(self, function: FunctionType, cache: bool, options: dict[str, Any]) -> None:
        self.routine = Routine(function, **options)
        whole = {**self.routine.options, "nopython": True, "nogil": True, "no_cfunc_wrapper": True}
        super().__init__(function, {}, whole, pipeline_class=WholeCompiler)
        if cache:
            self._cache = DiskCache(function, whole)

    @property
    def _numba_type_(self) -> Any:
        return self.routine._numba_type_

    def __reduce__(self) -> Any:
        function = self.py_func
        if "<locals>" in function.__qualname__ or function.__module__ == "__main__":
            return _unpickled, (cloudpickle.dumps(function), self.routine.options)
        return function.__qualname__


def cached(function: Any, options: dict[str, Any]) -> Any:
    """``function``, compiled on first call. Each closure gets its own symbol and cache file."""
    if function.__closure__:
        captured = (describe(cell.cell_contents) for cell in function.__closure__)
        function.__qualname__ += f".{digest(captured)}"
    return Compiled(function, True, options)


def _unpickled(function: bytes, options: dict[str, Any]) -> Compiled:
    return Compiled(cloudpickle.loads(function), False, options)
