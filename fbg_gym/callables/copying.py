"""Copies of users' functions, with all the state that they hold, so that episodes start alike.

``copy.deepcopy`` does not copy a function's closure, defaults or globals, and since Python 3.14 it
cannot be told to swap one function for another. Pickle can, through ``persistent_id``. So the copy
is a round trip through pickle in which functions are cloned and some objects are passed by
reference. Classes and modules are never copied, so neither is anything that they refer to.
"""

import collections
import contextlib
import copy
import functools
import io
import pickle
import random
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from fbg_gym.callables.inspection import assigned_globals, attribute_names, global_names, globals_of
from fbg_gym.callables.writes import writes_in
from fbg_gym.source_code import in_library, is_ours

LARGE_ARRAY = 2**16
"""Bytes. A copy can read such an array through a read-only view."""
LARGE_CONTAINER = 10_000
"""Items. Whether such a container needs copying is worth finding out."""

Objects = Mapping[int, Any]
"""Objects by their ids."""

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_CONTAINERS = list, tuple, dict, set, frozenset, collections.deque
_GLOBAL_GENERATORS = {id(vars(random)["_inst"]), id(vars(np.random.mtrand)["_rand"])}
"""Copied, they would give the same numbers on every seed."""


def fresh_copy(root: Any, shared: Objects, *, view_arrays: bool) -> Any:
    """A copy of ``root``, which is or holds functions, that can change without changing ``root``.

    What cannot be copied is shared, such as a lock, a generator or a class attribute.

    Args:
        root: What to copy.
        shared: Objects to leave uncopied.
        view_arrays: Give the copy read-only views of large arrays, in place of copies.
    """
    try:
        pickler = _Pickler(root, shared, view_arrays)
        if view_arrays and any(map(_uses_ufunc_at, pickler.functions)):
            return fresh_copy(root, shared, view_arrays=False)
        if referred := list(pickler.referred_to()):
            fixed = _Pickler(referred, shared, view_arrays=True, follow=True)
            pickler = _Pickler(root, {**shared, **fixed.seen}, view_arrays)
            if _assign_in_common(pickler.functions, fixed.functions):
                return root
        return pickler.load()
    except Exception:  # A pickling hook of the user's has failed. Calls finds any state.
        return root


def large_containers(root: Any) -> list[Any]:
    """The large lists, dicts, DataFrames and the like that ``root`` holds."""
    try:
        seen = _Pickler(root, {}, view_arrays=True).seen.values()
        return [item for item in seen if type(item) not in _ATOMS and _is_large(item)]
    except Exception:  # As in fresh_copy.
        return []


def never_written(root: Any, large: list[Any]) -> list[Any]:
    """Those of the ``large`` containers that no line of the functions in ``root`` seems to change.

    A trial cannot show that: the line may run only on some seeds, or against some agents.
    """
    reached = _Pickler(root, {}, view_arrays=True, follow=True)
    functions = [each for each in reached.functions if _is_users_file(each.__code__.co_filename)]
    attributes = collections.defaultdict(list)
    for item in list(reached.seen.values()):
        if _is_users_module(type(item).__module__) or isinstance(item, SimpleNamespace):
            for name, value in getattr(item, "__dict__", {}).items():
                attributes[name].append(value)
    written = []
    for function in functions:
        cells = reached.cells_of(function)
        variables = globals_of(function) | {
            function.__code__.co_freevars[i]: cells[i] for i in cells
        }
        for path, is_local in writes_in(function.__code__):
            if known := [name for name in path[1:] if name in attributes]:
                written += attributes[known[-1]]
            elif not is_local:
                written.append(variables.get(path[0]))
            elif path[:1] != ("self",) or len(path) != 2:  # That would be a new attribute.
                return []  # It may be another name for any of them.
    changed = set(map(id, large_containers(written)))
    return [item for item in large if id(item) not in changed and not _has_changing_items(item)]


def _has_changing_items(container: Any) -> bool:
    """Whether its first item is of a user's class with a method that writes."""
    members = (member for cls in type(_first_of(container)).__mro__ for member in _members(cls))
    return any(isinstance(each, FunctionType) and writes_in(each.__code__) for each in members)


def state_of(item: Any) -> bytes:
    """Bytes that change when ``item``, or anything that a copy of it would hold, changes."""
    return _Pickler(item, {}, view_arrays=True, arrays_by_value=True).buffer.getvalue()


class _Pickler(pickle.Pickler):
    """Pickles ``root``, and then the closure, defaults and globals of each function in it.

    Args:
        follow: Go on to what classes and modules refer to, and stop at large containers.
        arrays_by_value: Write small arrays into the pickle. Otherwise NumPy copies them, faster.

    Attributes:
        seen: Every object that was reached.
        functions: The functions that were reached, each of which has a clone.
    """

    def __init__(
        self,
        root: Any,
        shared: Objects,
        view_arrays: bool,
        *,
        follow: bool = False,
        arrays_by_value: bool = False,
    ) -> None:
        self.buffer = io.BytesIO()
        super().__init__(self.buffer)
        self.seen: dict[int, Any] = {}
        self.functions: list[FunctionType] = []
        self._shared = shared
        self._view_arrays = view_arrays
        self._follow = follow
        self._arrays_by_value = arrays_by_value
        self._stand_ins: list[Any] = []
        self._places: dict[int, int] = {}
        self._cells: dict[int, CellType] = {}
        self._globals: dict[int, dict[str, Any]] = {}
        self.dump(root)
        done = 0
        while True:
            while done < len(self.functions):  # Dumping one function can find more.
                self.dump(self._held_by(self.functions[done]))
                done += 1
            referred = list(self.referred_to()) if follow else []
            unseen = [item for item in referred if id(item) not in self.seen]
            if not unseen:
                break
            self.dump(unseen)

    def persistent_id(self, item: Any) -> int | None:
        """The place of what stands in for ``item`` in the copy, or None to pickle it."""
        is_text = type(item) in (str, bytes)
        if type(item) in _ATOMS and not (is_text and len(item) >= LARGE_ARRAY):
            return None
        if id(item) not in self.seen:
            self.seen[id(item)] = item
            stand_in = self._stand_in(item)
            if stand_in is not None:
                self._places[id(item)] = len(self._stand_ins)
                self._stand_ins.append(stand_in)
        return self._places.get(id(item))

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, MethodType):  # Pickle would look it up by a name that it may not have.
            return MethodType, (item.__func__, item.__self__)
        return NotImplemented

    def referred_to(self) -> Iterator[Any]:
        """What the user's classes, modules and cached functions among ``seen`` refer to."""
        for item in list(self.seen.values()):
            members: Iterable[Any] = ()
            if isinstance(item, type):
                members = (member for cls in item.__mro__ for member in _members(cls))
            elif isinstance(item, ModuleType) and _is_users_module(item.__name__):
                names = {name for each in self.functions for name in attribute_names(each)}
                members = (vars(item)[name] for name in names & vars(item).keys())
            elif isinstance(item, functools._lru_cache_wrapper):
                members = [item.__wrapped__]
            yield from (member for member in members if type(member) not in _ATOMS)

    def load(self) -> Any:
        """The copy of the root."""
        stand_ins = self._stand_ins

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> Any:
                return stand_ins[place]

        unpickler = Unpickler(io.BytesIO(self.buffer.getvalue()))
        root = unpickler.load()
        for function in self.functions:
            clone = stand_ins[self._places[id(function)]]
            defaults, keyword_defaults, attributes, used_globals, cells = unpickler.load()
            clone.__defaults__ = defaults
            clone.__kwdefaults__ = keyword_defaults
            clone.__dict__ = attributes
            clone.__globals__.update(used_globals)
            for at, value in cells.items():
                clone.__closure__[at].cell_contents = value
        return root

    def _stand_in(self, item: Any) -> Any:
        if id(item) in self._shared or id(item) in _GLOBAL_GENERATORS:
            return item
        if type(item) in _ATOMS or (self._follow and _is_large(item)):
            return item
        if isinstance(item, _CONTAINERS):
            return None
        if type(item) in (np.ndarray, np.memmap) and not item.dtype.hasobject:
            return self._array(item)
        if isinstance(item, FunctionType):
            holds_state = item.__closure__ or _is_users_file(item.__code__.co_filename)
            return self._clone(item) if holds_state else item
        if _is_passed_by_reference(item):
            return item
        module = type(item).__module__
        knows_best = module.startswith("fbg_gym.") or _is_users_module(module)
        if knows_best and hasattr(type(item), "__deepcopy__"):  # A library's would copy its arrays.
            return copy.deepcopy(item)
        return None

    def _array(self, array: Any) -> Any:
        if array.nbytes >= LARGE_ARRAY and self._view_arrays:
            view = array.view()
            view.flags.writeable = False
            return view
        if self._arrays_by_value:
            return None
        base = array.base
        is_view = type(base) is np.ndarray and base.flags.forc and base.dtype.kind in "biuf"
        if not (is_view and array.size and array.flags.writeable):
            return array.copy(order="K")
        self.persistent_id(base)  # A row of a table stays a row of the table's copy.
        buffer = self._stand_ins[self._places[id(base)]]
        offset = array.ctypes.data - base.ctypes.data
        return np.ndarray(array.shape, array.dtype, buffer, offset, array.strides)

    def _clone(self, function: FunctionType) -> FunctionType:
        """A function with the same code, whose state :meth:`load` fills in."""
        space = function.__globals__
        if _is_users_file(function.__code__.co_filename):
            if id(space) not in self._globals:
                self._globals[id(space)] = dict(space)
            space = self._globals[id(space)]
        cells = []
        for cell in function.__closure__ or ():
            self.seen[id(cell)] = cell
            own = cell if id(cell) in self._shared else CellType()
            cells.append(self._cells.setdefault(id(cell), own))
        self.functions.append(function)
        clone = FunctionType(function.__code__, space, function.__name__, None, tuple(cells))
        clone.__qualname__ = function.__qualname__
        return clone

    def cells_of(self, function: FunctionType) -> dict[int, Any]:
        """The values in a function's closure that are not shared, by their places."""
        cells = {}
        for at, cell in enumerate(function.__closure__ or ()):
            if id(cell) not in self._shared:
                with contextlib.suppress(ValueError):  # A variable that has no value yet.
                    cells[at] = cell.cell_contents
        return cells

    def _held_by(self, function: FunctionType) -> tuple[Any, ...]:
        cells = self.cells_of(function)
        used = globals_of(function) if _is_users_file(function.__code__.co_filename) else {}
        return function.__defaults__, function.__kwdefaults__, function.__dict__, used, cells


def _is_passed_by_reference(item: Any) -> bool:
    if isinstance(item, type | ModuleType) or type(item) is object:  # The last is a sentinel.
        return True
    if callable(item) and hasattr(item, "py_func"):  # A numba function, whose globals are frozen.
        return True
    try:
        return isinstance(item.__reduce_ex__(pickle.DEFAULT_PROTOCOL), str)  # Known by its name.
    except Exception:  # It cannot be copied.
        return True


def _members(cls: type) -> Iterator[Any]:
    """The attributes of a user's class, with the functions behind its methods and properties."""
    if not _is_users_module(cls.__module__):
        return
    for name, member in vars(cls).items():
        if isinstance(member, property):
            yield member.fget
        elif isinstance(member, staticmethod | classmethod):
            yield member.__func__
        elif not name.startswith("__") or (isinstance(member, FunctionType) and name != "__init__"):
            yield member


def _assign_in_common(copied: list[FunctionType], fixed: list[FunctionType]) -> bool:
    """Whether the two groups use a global that one assigns, so a copy would split it in two."""

    def variables(functions: list[FunctionType], names: Any) -> set[tuple[int, str]]:
        return {(id(each.__globals__), name) for each in functions for name in names(each)}

    in_common = variables(copied, global_names) & variables(fixed, global_names)
    return not in_common.isdisjoint(variables(copied + fixed, assigned_globals))


def _is_large(item: Any) -> bool:
    """Whether this is a large container, going by its length and that of its first item."""
    if isinstance(item, np.ndarray):  # An array of numbers can be viewed instead.
        return item.dtype.hasobject and item.size >= LARGE_CONTAINER
    try:
        length = len(item)
    except Exception:  # It has none.
        return False
    if isinstance(item, _CONTAINERS) and length >= 32:
        first = _first_of(item)
        if isinstance(first, (*_CONTAINERS, np.ndarray)):
            length *= max(1, first.size if isinstance(first, np.ndarray) else len(first))
    return length >= LARGE_CONTAINER


def _first_of(item: Any) -> Any:
    if not isinstance(item, _CONTAINERS):
        return None
    return next(iter(item.values() if isinstance(item, dict) else item), None)


def _uses_ufunc_at(function: FunctionType) -> bool:
    """``np.add.at`` and its like write even to an array that is read-only."""
    names = attribute_names(function)
    return "at" in names and any(isinstance(vars(np).get(name), np.ufunc) for name in names)


@functools.cache
def _is_users_file(path: str) -> bool:
    return not in_library(path) and not is_ours(path)


def _is_users_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return _is_users_file(file) if file else name not in sys.builtin_module_names
