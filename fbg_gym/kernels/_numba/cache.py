"""The disk cache of compiled code.

Numba's own cache checks only a function's source file, as it is when the cache is opened, and
writes its index before its data. This one keeps each function and signature in one file, which is
replaced in one step and starts with the fingerprint of all that the machine code depends on.
"""

import contextlib
import functools
import pickle
import sys
import uuid
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from fbg_gym.kernels._numba.fingerprints import NOT_CACHEABLE, describe, digest, fingerprint
from fbg_gym.source_code import source_digest

_COMPILER = (
    source_digest(Path(__file__).parent),  # Read on import, so it is the code that runs.
    numba.__version__,
    llvmlite.__version__,
    np.__version__,
    sys.version,
    f"{numba.config.OPT} {numba.config.BOUNDSCHECK}",
)


class DiskCache(NullCache):  # type: ignore[misc]
    """The cache of one function. Whatever goes wrong with it costs only a compilation."""

    def __init__(self, function: FunctionType, options: dict[str, Any]) -> None:
        self._function = function
        self._options = options
        self._keys: dict[Any, bytes] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The stored result for these argument types, or None. Numba asks before it compiles."""
        context.refresh()
        texts = fingerprint([self._function])
        if NOT_CACHEABLE in texts:
            return None
        options = describe(sorted(self._options.items()))
        key = self._keys[signature] = digest([*_COMPILER, options, *texts]).encode()
        with contextlib.suppress(Exception):  # It is missing or damaged, or names a lost class.
            content = self._path(signature, context.codegen()).read_bytes()
            if content.startswith(key):
                result = self._storage.rebuild(context, pickle.loads(content[len(key) :]))
                if result.signature.args == _arguments(signature):
                    return result
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store what numba has just compiled."""
        key = self._keys.pop(signature, None)
        if key is None or result.library.has_dynamic_globals:
            return
        with contextlib.suppress(Exception):  # The disk is full, or no folder is writable.
            content = key + dumps(self._storage.reduce(result))
            _write_atomically(self._path(signature, result.codegen), content)

    @functools.cached_property
    def _storage(self) -> Any:
        """Numba's choice of folder, which follows NUMBA_CACHE_DIR, and its way of pickling."""
        return CompileResultCacheImpl(self._function)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        name = f"{function.__module__}.{function.__qualname__}"
        variant = name, _arguments(signature), codegen.magic_tuple(), sys.version
        folder = self._storage.locator.get_cache_path()
        return Path(folder, f"{function.__name__.strip('<>')}-{digest([describe(variant)])}.nbc")


def _arguments(signature: Any) -> tuple[Any, ...]:
    return tuple(getattr(signature, "args", signature))


def _write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{uuid.uuid4().hex[:16]}.nbc")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
