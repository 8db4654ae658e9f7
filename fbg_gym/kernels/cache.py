"""The disk cache of compiled code.

Numba checks only a function's own file before reusing its cache, and never reuses that of a
closure over other compiled functions. The cache here is keyed on the source of everything that
a function reaches, so an edit to a shared helper cannot leave a stale copy behind.
"""

import functools
import hashlib
import marshal
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

from fbg_gym.callables import globals_of


class SourceCache(FunctionCache):  # type: ignore[misc]
    """The cache of one function."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        parts = (
            _own_digest(),
            *sources(self._py_func, set()),
            *map(fields_of, getattr(signature, "args", signature)),
        )
        return signature, codegen.magic_tuple(), digest(parts)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # It is damaged, or names a class that an upgrade has moved.
            try:
                self.flush()
            except OSError:
                self.disable()
            return None


def sources(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    """The files and constants that the machine code of ``function`` depends on."""
    seen.add(function)
    yield _file_digest(function.__code__.co_filename) or marshal.dumps(function.__code__).hex()
    names, used = names_in(function.__code__), list(globals_of(function).values())
    for module in [value for value in used if isinstance(value, ModuleType)]:
        used += [vars(module)[name] for name in names if is_jitted(vars(module).get(name))]
    for value in used + captured(function):
        yield describe(value)
        if isinstance(value, FunctionType):
            yield _file_digest(value.__code__.co_filename)
        if is_jitted(value) and value.py_func not in seen:
            yield from sources(value.py_func, seen)


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that some code names, in its comprehensions too."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for names in inner for name in names)]


def captured(function: FunctionType) -> list[Any]:
    """The values that a closure holds."""
    return [cell.cell_contents for cell in function.__closure__ or ()]


def describe(value: Any) -> str:
    """A constant as text that changes whenever its compiled form does."""
    if isinstance(value, int | float | str | numba.types.Type):
        return repr(value)
    if isinstance(value, tuple):
        return f"({','.join(map(describe, value))})"
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if is_jitted(value) or isinstance(value, type):
        layout = getattr(value, "_fields", vars(value).get("_record", ""))
        return f"{value.__module__}.{value.__qualname__}{layout}"
    return getattr(value, "description", "")


def digest(parts: Iterable[str]) -> str:
    """A short name for some texts."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def fields_of(kind: Any) -> str:
    """The names in a named tuple's type, by which compiled code finds the places of its fields."""
    if not isinstance(kind, numba.types.BaseTuple):
        return ""
    return f"{getattr(kind, 'fields', '')}({','.join(map(fields_of, kind.types))})"


@functools.cache
def _own_digest() -> str:
    return digest(_file_digest(str(path)) for path in sorted(Path(__file__).parent.glob("*.py")))


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if Path(path).is_file() else ""
