"""What a function is called, what it takes and which globals it uses."""

import dis
import functools
import inspect
from types import CodeType, FunctionType
from typing import Any

from fbg_gym.errors import InputError

_WRITES = "STORE_GLOBAL", "DELETE_GLOBAL"
_USES = "LOAD_GLOBAL", "LOAD_NAME", *_WRITES


def name_of(function: Any) -> str:
    """A name for messages: the function's own, or that of a callable object's class."""
    if isinstance(function, functools.partial):
        return name_of(function.func)
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.rpartition("<locals>.")[2]


def check_arguments(what: str, function: Any, names: tuple[str, ...], fix: str = "") -> None:
    """Refuse a ``function`` that cannot be called with the positional arguments ``names``."""
    wanted = f"{what} must take ({', '.join(names)})"
    if not callable(function):
        raise InputError(f"{wanted}, but {function!r} cannot be called.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # A built-in that does not tell.
        return
    try:
        signature.bind(*names)
    except TypeError:
        raise InputError(f"{wanted}, but {name_of(function)} takes {signature}.{fix}") from None


def globals_of(function: FunctionType) -> dict[str, Any]:
    """The globals that ``function`` uses. ``self.count`` is no use of a global ``count``."""
    space = function.__globals__
    return {name: space[name] for name in global_names(function) if name in space}


def global_names(function: FunctionType) -> tuple[str, ...]:
    """The names of the globals that ``function`` reads or assigns."""
    return _names(function.__code__, _USES)


def assigned_globals(function: FunctionType) -> tuple[str, ...]:
    """The names that ``function`` declares ``global`` and assigns."""
    return _names(function.__code__, _WRITES)


def attribute_names(function: FunctionType) -> tuple[str, ...]:
    """The names that ``function`` looks up after a dot."""
    return _names(function.__code__, ("LOAD_ATTR", "LOAD_METHOD"))


@functools.lru_cache(4096)
def _names(code: CodeType, operations: tuple[str, ...]) -> tuple[str, ...]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += _names(inner, operations)
    return tuple(dict.fromkeys(names))
