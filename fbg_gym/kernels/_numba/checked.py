"""Checked functions: a user's methods, and the plain functions that they call."""

import dis
import random
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import ir
from numba.core.errors import TypingError
from numba.core.registry import cpu_target

from fbg_gym.kernels._numba import failures
from fbg_gym.kernels._numba.fingerprints import constants, is_ours, package_of
from fbg_gym.kernels._numba.llvm_pipeline import compile_part
from fbg_gym.kernels._numba.routines import Routine
from fbg_gym.source_code import in_library


class CheckedRoutine(Routine):
    """It checks its indices, may call plain functions, and says briefly why it fails to compile."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function, boundscheck=True, forceinline=True)
        self._busy = False

    def translate(self, arguments: tuple[Any, ...]) -> Any:
        function = self.function
        if self._busy:
            raise TypingError("a function that calls itself cannot be compiled")
        self._busy = True
        try:
            _refuse_global_draws(function.__code__, constants(function))
            part = compile_part(_with_compiled_helpers(function), arguments, self.options)
        except Exception as error:
            message = failures.explain(function, error)
            if is_ours(function):  # The line to show is the user's, which called this.
                raise TypingError(message) from error
            raise failures.record(self, message) from error
        finally:
            self._busy = False
        failures.forget(self)
        return part


def _with_compiled_helpers(function: FunctionType) -> FunctionType:
    """A copy of ``function`` whose plain callees are checked routines."""
    cpu_target.typing_context.refresh()
    values = {
        name: CheckedRoutine(value) if _is_helper(value, function) else value
        for name, value in constants(function).items()
    }
    free = function.__code__.co_freevars
    cells = tuple(CellType(values[name]) for name in free)
    scope = function.__globals__ | {name: values[name] for name in values if name not in free}
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    copy.__qualname__ = function.__qualname__
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _is_helper(value: Any, caller: FunctionType) -> bool:
    """Whether it is a plain function that numba does not know, and not another library's."""
    if not isinstance(value, FunctionType):
        return False
    is_related = is_ours(value) or package_of(value) == package_of(caller)
    if not is_related and in_library(value.__code__.co_filename):
        return False
    try:
        cpu_target.typing_context.resolve_value_type(value)
    except ValueError:
        return True
    return False


def _refuse_global_draws(code: CodeType, scope: dict[str, Any]) -> None:
    """Numba would swap ``np.random`` and ``random`` for generators that no seed reaches."""
    value: Any = None
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            _refuse_global_draws(step.argval, scope)
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, step.argval, None)
        else:
            value = scope.get(step.argval) if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") else None
        if isinstance(getattr(value, "__self__", None), np.random.RandomState | random.Random):
            line = step.positions and step.positions.lineno
            raise TypingError(
                "no seed would repeat this draw; use the rng that reset gets, as in "
                "self.rng.integers(n)",
                loc=ir.Loc(code.co_filename, line or code.co_firstlineno),
            )
