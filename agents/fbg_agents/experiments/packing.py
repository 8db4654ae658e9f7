"""Pickles that carry the user's code along to a worker."""

import functools
import io
import sys
from collections.abc import Collection, Mapping
from typing import Any

import numba
from numba.extending import is_jitted

from fbg_agents.experiments.user_code import is_installed


def pack(value: Any, modules: Collection[str]) -> bytes:
    """Pickle ``value`` for a worker, with the code of ``modules`` inside. It is never stored."""
    import cloudpickle

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            if is_jitted(item) and not is_installed(item.py_func.__module__):
                return _jitted, (item.py_func, item.targetoptions)
            if isinstance(item, functools._lru_cache_wrapper) and not is_installed(item.__module__):
                return _cached, (item.__wrapped__, item.cache_parameters())
            if isinstance(item, functools.cached_property):
                return functools.cached_property, (item.func,), {"attrname": item.attrname}
            return super().reducer_override(item)

    names = set(modules) & sys.modules.keys() - cloudpickle.list_registry_pickle_by_value()
    for name in names:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        Packer(buffer := io.BytesIO()).dump(value)
    finally:
        for name in names:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
    return buffer.getvalue()


def _jitted(function: Any, options: Mapping[str, Any]) -> Any:
    return numba.jit(**options)(function)


def _cached(function: Any, parameters: Mapping[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
