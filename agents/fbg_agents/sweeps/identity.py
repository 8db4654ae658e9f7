"""Digests of Python objects and of the user's code.

A pickle's bytes differ from one process to the next, so a digest walks the object itself.
"""

import copyreg
import dis
import functools
import hashlib
import pickle
import sys
import types
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

from fbg_agents.core.agent import Agent
from fbg_agents.experiments.user_code import OURS, is_installed
from fbg_agents.mdp.agent import MDPAgent
from fbg_gym.callables import globals_of
from fbg_gym.graphs.graph import FeedbackGraph
from fbg_gym.kernels.jit import is_compiled
from fbg_gym.source_code import in_library

_BOOKKEEPING = {
    *("__module__", "__doc__", "__dict__", "__weakref__", "__slotnames__", "__firstlineno__"),
    *("__annotations__", "__annotations_cache__", "__annotate_func__", "_abc_impl"),
}
"""What Python adds to a class, in part only once it is used."""


class Digests:
    """Gives equal objects equal digests, in any process.

    The user's classes and functions count with their code and with the globals that it names.
    Installed ones count by name alone.
    """

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, str]] = {}

    def of(self, value: Any) -> str:
        """The SHA-256 digest of ``value``."""
        try:
            return self._digest(value)
        finally:
            self._seen.clear()

    def _digest(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if type(value) is bytes:
            return hashlib.sha256(value).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"  # Holding it keeps its id from being reused.
            text = "\n".join(map(self._digest, self._parts(value)))
            self._seen[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return [type(value).__name__, *value]
        if type(value) in (dict, types.MappingProxyType):
            return ["dict", *value.items()]
        if type(value) in (set, frozenset):
            return ["set", *sorted(map(self._digest, value))]
        return self._code(value) or _data(value) or _reduced(value)

    def _code(self, value: Any) -> list[Any]:
        """The parts of a module, a class or a function; none for anything else."""
        if isinstance(value, types.ModuleType):
            if is_installed(value.__name__):
                return [value.__name__]
            return ["module", {k: v for k, v in vars(value).items() if not k.startswith("__")}]
        if isinstance(value, type):
            foreign = issubclass(value, Agent | MDPAgent) and not value.__module__.startswith(OURS)
            if is_installed(value.__module__) and not foreign:
                return [value.__module__, value.__qualname__]
            members = sorted(item for item in vars(value).items() if item[0] not in _BOOKKEEPING)
            source = _module_source(value.__module__) if is_installed(value.__module__) else None
            return [value.__name__, value.__bases__, members, source]
        if isinstance(value, types.FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or () if cell != _EMPTY]
            home = value.__globals__.get("__name__") or "__main__"  # A wrapper's __module__ lies.
            if is_installed(home):
                return [home, value.__qualname__, cells]
            used = {name: each for name, each in globals_of(value).items() if name != "__file__"}
            lazy = [_user_source(module) for module in _imports(value.__code__)]
            return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used, lazy]
        if isinstance(value, types.CodeType):
            names = [*value.co_names, *value.co_varnames, *value.co_freevars]
            return [value.co_code, value.co_exceptiontable, value.co_consts, names]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, staticmethod | classmethod | functools._lru_cache_wrapper):
            return [type(value), value.__wrapped__]
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        return [value.py_func] if is_compiled(value) else []


_EMPTY = types.CellType()


def _imports(code: types.CodeType) -> list[str]:
    """The modules that a function imports when it runs, with what it takes from each."""
    found = []
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            found.append(module := step.argval)
        elif step.opname == "IMPORT_FROM":
            found.append(f"{module}.{step.argval}")
    inner = [const for const in code.co_consts if isinstance(const, types.CodeType)]
    return found + [module for const in inner for module in _imports(const)]


def _user_source(module: str) -> bytes:
    """The source of a module of the user's, which is found without being run."""
    spec = None
    for part in module.split(".") if not module.startswith(OURS) else ():
        if spec is not None and not spec.submodule_search_locations:
            return b""
        folders = None if spec is None else list(spec.submodule_search_locations or ())
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return b""
    if spec is None or not spec.origin or not spec.has_location or in_library(spec.origin):
        return b""
    return Path(spec.origin).read_bytes()


def _module_source(module: str) -> bytes:
    path = Path(getattr(sys.modules[module], "__file__", None) or "")
    return path.read_bytes() if path.is_file() else b""


def _data(value: Any) -> list[Any]:
    """The contents of containers whose pickles also hold caches or addresses."""
    package = type(value).__module__.partition(".")[0]
    if type(value) in (np.ndarray, np.memmap):
        cells = value.tolist() if value.dtype.hasobject else value.tobytes()
        return [str(value.dtype), value.shape, cells]
    if isinstance(value, FeedbackGraph):
        return ["graph", *value.rows, list(value.labels)]
    if package == "networkx" and hasattr(value, "is_directed"):
        return [type(value), list(value.nodes(data=True)), list(value.edges(data=True))]
    if package == "pandas" and hasattr(value, "columns"):
        return ["frame", list(value.columns), np.asarray(value.index), value.to_numpy()]
    if package == "scipy" and hasattr(value, "tocoo"):
        listed = value.tocoo()
        return ["sparse", listed.shape, listed.row, listed.col, listed.data]
    if package == "torch" and hasattr(type(value), "detach"):
        return ["tensor", value.detach().cpu().numpy()]
    return []


def _reduced(value: Any) -> list[Any]:
    """What pickle would store of any other object."""
    reducer: Any = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except (TypeError, pickle.PicklingError):  # It has no state that a worker could be sent.
        return [type(value)]
    if isinstance(reduced, str):
        return [type(value), reduced]
    return [*reduced[:3], *(items and list(items) for items in reduced[3:5])]
