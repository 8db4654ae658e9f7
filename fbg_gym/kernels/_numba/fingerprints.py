"""What the machine code of a function depends on: its loaded code, and the constants it reads.

No source file is read for this, since a file may have changed after it was imported.
"""

import enum
import functools
import hashlib
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.extending import is_jitted

from fbg_gym.callables import globals_of

Reader = Callable[[], Any]
"""Gives the present value of a variable."""

NOT_CACHEABLE = "not cacheable"
"""Among the texts of a fingerprint if the machine code may depend on more than they say."""

_OURS = frozenset({"fbg_gym", "fbg_agents"})
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "numba"}
"""Packages whose functions and constants are known by their names alone."""
_TRANSLATED: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()
"""The text of each function when it was first translated. Its callers reuse that translation."""


def fingerprint(functions: Iterable[FunctionType]) -> list[str]:
    """Texts that change whenever the machine code of these functions, or their callees', would."""
    texts = []
    for function in reachable(functions):
        texts.append(text := _text_of(function))
        if _TRANSLATED.get(function, text) != text:
            texts.append(NOT_CACHEABLE)
        if any(map(_is_opaque, constants(function).values())):
            texts.append(NOT_CACHEABLE)
    return texts


def note_translated(function: FunctionType) -> None:
    """Remember the code and constants with which ``function`` is translated."""
    if function not in _TRANSLATED:
        _TRANSLATED[function] = _text_of(function)


def reachable(functions: Iterable[FunctionType]) -> list[FunctionType]:
    """These functions and all that they call by name, compiled or not, but for libraries'."""
    found = list(dict.fromkeys(functions))
    for function in found:
        for value in constants(function).values():
            callee = value.py_func if is_jitted(value) else value
            is_new = isinstance(callee, FunctionType) and callee not in found
            if is_new and package_of(callee) not in _LIBRARIES:
                found.append(callee)
    return found


def constants(function: FunctionType) -> dict[str, Any]:
    """The values that compiling freezes into ``function``, by name."""
    return {name: read() for name, read in readers(function).items()}


def readers(function: FunctionType) -> dict[str, Reader]:
    """Its globals and captured variables, and what it names in modules, such as ``config.ETA``."""
    scope = function.__globals__
    found: dict[str, Reader] = {
        name: functools.partial(scope.get, name) for name in globals_of(function)
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        found[name] = functools.partial(getattr, cell, "cell_contents")
    paths = list(found)
    modules: set[ModuleType] = set()
    for path in paths:
        module = found[path]()
        if not isinstance(module, ModuleType) or module in modules:
            continue
        modules.add(module)
        if package_of(module) not in _LIBRARIES:
            for name in sorted(names_in(function.__code__) & vars(module).keys()):
                found[f"{path}.{name}"] = functools.partial(vars(module).get, name)
                paths.append(f"{path}.{name}")
    return found


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that some code names, in its comprehensions too."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def package_of(value: Any) -> str:
    """The top-level package of a module, or of the module that defines ``value``."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name or type(value).__module__).partition(".")[0]


def is_ours(value: Any) -> bool:
    """Whether fbg_gym or fbg_agents defines it."""
    return package_of(value) in _OURS


def describe(value: Any) -> str:
    """A constant or a type as text, which is the same in every process. Callees are only named."""
    if isinstance(value, numba.types.BaseTuple):
        # Compiled code finds the fields of a named tuple by their places.
        cls = describe(getattr(value, "instance_class", None))
        return f"{cls}{describe(tuple(value.types))}"
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, enum.Enum | int | float | complex | str | bytes | slice | range | None):
        return repr(value)
    if isinstance(value, np.dtype | numba.types.Type):
        return repr(value)
    if isinstance(value, tuple | list):
        return f"{getattr(value, '_fields', '')}({','.join(map(describe, value))})"
    if isinstance(value, frozenset):
        return str(sorted(map(describe, value)))
    if isinstance(value, CodeType):
        return _describe_code(value)
    if isinstance(value, type):
        return _describe_class(value)
    if isinstance(value, ModuleType):
        return value.__name__
    name = getattr(value, "__qualname__", getattr(value, "__name__", type(value).__name__))
    text = f"{getattr(value, '__module__', '')}.{name}{getattr(value, 'description', '')}"
    if is_jitted(value):
        text += describe(sorted(value.targetoptions.items()))
    return text


def digest(parts: Iterable[str]) -> str:
    """A short name for some texts."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


class Snapshot:
    """The values of some variables, to tell later whether any has been set or filled anew."""

    def __init__(self, variables: Iterable[Reader]) -> None:
        self._readers = list(variables)
        self._values = [read() for read in self._readers]
        self._arrays = [(array, array.tobytes()) for array in _arrays_in(self._values)]

    def is_current(self) -> bool:
        """Whether all are as they were."""
        if not all(map(operator.is_, map(operator.call, self._readers), self._values)):
            return False
        return not self._arrays or all(now.tobytes() == then for now, then in self._arrays)


def _arrays_in(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, tuple):
            yield from _arrays_in(value)
        elif isinstance(value, np.ndarray):
            yield value


def _text_of(function: FunctionType) -> str:
    defaults = function.__defaults__, sorted((function.__kwdefaults__ or {}).items())
    named = sorted(constants(function).items())
    return digest([function.__qualname__, *map(describe, (function.__code__, defaults, named))])


def _describe_code(code: CodeType) -> str:
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags
    return describe((code.co_code, code.co_exceptiontable, code.co_consts, names, arguments))


def _describe_class(cls: Any) -> str:
    layout = [
        vars(cls).get("_record"),
        getattr(cls, "_fields", None),
        list(getattr(cls, "_field_defaults", {}).items()),
        list(cls) if issubclass(cls, enum.Enum) else None,
    ]
    return f"{cls.__module__}.{cls.__qualname__}{describe(layout)}"


def _is_opaque(value: Any) -> bool:
    """Whether a callee may stand for code that cannot be seen from here.

    A user's plain function may have a numba overload. One under ``numba.njit`` keeps the constants
    that it had when it was compiled.
    """
    if not callable(value) or isinstance(value, numba.types.Type):
        return False
    if is_ours(value) or is_ours(type(value)) or package_of(value) in _LIBRARIES:
        return False
    if is_jitted(value):
        return bool(value.signatures)
    return not (isinstance(value, type) and issubclass(value, tuple | enum.Enum | Exception))
