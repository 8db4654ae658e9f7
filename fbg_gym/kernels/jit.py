"""The decorators behind all compiled code. They compile on first call and cache on disk.

Numba checks only a function's own file before reusing its cache, and never reuses that of a
closure over other compiled functions. The cache here is keyed on the source of everything that
a function reaches, so an edit to a shared helper cannot leave a stale copy behind.
"""

import contextlib
import functools
import hashlib
import marshal
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

JIT_ENABLED: bool = not numba.config.DISABLE_JIT


def compiled(function: Function, **options: Any) -> Function:
    """Compile ``function``, which then runs without the GIL and divides as NumPy does.

    Each closure gets its own symbol and its own cache file.
    """
    if not JIT_ENABLED:
        return function
    plain = cast(FunctionType, function)
    importable = not ("<locals>" in plain.__qualname__ or plain.__module__ == "__main__")
    if plain.__closure__:
        plain.__qualname__ += "." + _digest(map(_describe, _captured(plain)))
    # Numba would take these two from whichever caller happens to be compiled first.
    options = {"_nrt": True, "forceinline": False, **options}
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(plain)
    # It would also compile anew for each constant argument, as in fold(key, 0) and fold(key, 1).
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_plain, args)), kws)
    if importable:
        dispatcher.__reduce_ex__ = lambda protocol: plain.__qualname__  # Pickle it by name.
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = _SourceCache(plain)
    return cast(Function, dispatcher)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that runs every round.

    It skips reference counting, which otherwise costs more than a small round does. In return it
    cannot create arrays, nor call a function that does: it writes into those that it is given.
    """
    return compiled(function, _nrt=False, **options)


def inlined(function: Function) -> Function:
    """Compile a small kernel that is always merged into its callers, so their loops vectorise."""
    return kernel(function, forceinline=True)


def by_address(signature: Any) -> tuple[Callable[[Any], Any], Callable[..., Any]]:
    """Lets one compiled loop call any kernel of this signature, without compiling again.

    Returns ``address(kernel)``, for Python, and ``call(address, arguments)``, for compiled code.
    Numba's first-class functions do the same, but look the address up anew on each entry from
    Python, which costs as much as a thousand rounds.
    """
    if not JIT_ENABLED:
        return lambda function: function, lambda function, arguments: function(*arguments)

    @functools.cache
    def address(function: Any) -> int:
        function.compile(signature.args)
        result = function.overloads[signature.args]
        assert result.signature == signature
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
        return signature.return_type(numba.int64, numba.types.Tuple(signature.args)), build

    return address, intrinsic(call)


def _plain(kind: Any) -> Any:
    return kind.literal_type if isinstance(kind, numba.types.IntegerLiteral) else kind


class _SourceCache(FunctionCache):  # type: ignore[misc]
    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        parts = (
            *_sources(self._py_func, set()),
            *map(_fields, getattr(signature, "args", signature)),
        )
        return signature, codegen.magic_tuple(), _digest(parts)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # It is damaged, or names a class that an upgrade has moved.
            try:
                self.flush()
            except OSError:
                self.disable()
            return None


def _fields(kind: Any) -> str:
    """The names in a named tuple's type, by which compiled code finds the places of its fields."""
    return f"{getattr(kind, 'fields', '')}({','.join(map(_fields, getattr(kind, 'types', ())))})"


def _sources(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    """The files and constants that the machine code of ``function`` depends on."""
    seen.add(function)
    yield _file_digest(function.__code__.co_filename) or marshal.dumps(function.__code__).hex()
    names = function.__code__.co_names
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in [value for value in used if isinstance(value, ModuleType)]:
        used += [vars(module)[name] for name in names if is_jitted(vars(module).get(name))]
    for value in used + _captured(function):
        yield _describe(value)
        if isinstance(value, FunctionType):  # Such as those of _lanes.py, which numba is taught.
            yield _file_digest(value.__code__.co_filename)
        if is_jitted(value) and value.py_func not in seen:
            yield from _sources(value.py_func, seen)


def _captured(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _describe(value: Any) -> str:
    if isinstance(value, int | float | str):
        return repr(value)
    if isinstance(value, tuple):
        return f"({','.join(map(_describe, value))})"
    if isinstance(value, np.ndarray | np.generic):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if is_jitted(value) or isinstance(value, type):
        return f"{value.__module__}.{value.__qualname__}{getattr(value, '_fields', '')}"
    return ""


@functools.cache
def _file_digest(path: str) -> str:
    return _digest([Path(path).read_text(encoding="utf-8")]) if Path(path).is_file() else ""


def _digest(parts: Any) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
