"""Pickles that carry players and tasks to workers. They are never stored."""

import functools
import io
import pickle
import sys
import types
import uuid
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fbg_agents.experiments.user_code import is_installed
from fbg_gym.kernels.jit import is_compiled, recompiled

_LARGE = 2**16
"""The bytes from which an array stays outside the pickle, so that tasks can share it."""


class Parcel(NamedTuple):
    """A pickled value. ``token`` lets a worker tell that it has unpacked this one before."""

    token: str
    pickled: bytes
    arrays: list[Any]


class Packer:
    """Packs each object once, however many jobs share it.

    Args:
        whole: Send the code of every module that is not installed, for workers that cannot import
            it. Classes from an agent's file or a notebook always travel with their code.
    """

    def __init__(self, whole: bool = False) -> None:
        self._whole = whole
        self._packed: dict[int, tuple[Any, Parcel]] = {}

    def parcel(self, value: Any) -> Parcel:
        """What :func:`pack` gives."""
        if id(value) not in self._packed:
            self._packed[id(value)] = value, pack(value, self._whole)
        return self._packed[id(value)][1]


def pack(value: Any, whole: bool = True) -> Parcel:
    """Pickle ``value``. ``whole`` is as for :class:`Packer`."""
    import cloudpickle

    arrays: dict[int, tuple[int, Any]] = {}
    registered: list[types.ModuleType] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, item: Any) -> int | None:
            if type(item) is np.ndarray and item.nbytes >= _LARGE and not item.dtype.hasobject:
                return arrays.setdefault(id(item), (len(arrays), item))[0]
            return None

        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, functools.cached_property):
                return functools.cached_property, (item.func,), {"attrname": item.attrname}
            name = _module_of(item)
            if is_installed(name) or not (whole or name == "__main__" or name not in sys.modules):
                return super().reducer_override(item)
            if is_compiled(item):
                return recompiled, (item.py_func, item.targetoptions)
            if isinstance(item, functools._lru_cache_wrapper):
                return _cached, (item.__wrapped__, item.cache_parameters())
            if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                registered.append(sys.modules[name])
            return super().reducer_override(item)

    try:
        Pickler(buffer := io.BytesIO()).dump(value)
    finally:
        for module in registered:
            cloudpickle.unregister_pickle_by_value(module)
    return Parcel(uuid.uuid4().hex, buffer.getvalue(), [array for _, array in arrays.values()])


def unpack(parcel: Parcel) -> Any:
    """The value. The latest few are kept, with whatever has been compiled for them."""
    slot = _slot(parcel.token)
    if not slot:
        # Compiled code takes no read-only arrays, and Dask may deliver such.
        arrays = [np.require(array, requirements="W") for array in parcel.arrays]

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> Any:
                return arrays[number]

        slot.append(Unpickler(io.BytesIO(parcel.pickled)).load())
    return slot[0]


@functools.lru_cache(maxsize=4)
def _slot(token: str) -> list[Any]:
    return []


def _module_of(item: Any) -> str | None:
    """Where a module, a class or a function is defined; None for anything else."""
    if isinstance(item, types.ModuleType):
        return item.__name__
    if isinstance(item, type | types.FunctionType | functools._lru_cache_wrapper):
        return item.__module__
    return item.py_func.__module__ if is_compiled(item) else None


def _cached(function: Callable[..., Any], parameters: Mapping[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
