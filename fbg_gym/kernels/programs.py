"""Compiles functions of a Python object, for the types that its attributes have."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core.compiler_lock import global_compiler_lock

from fbg_gym.errors import InputError
from fbg_gym.kernels import methods
from fbg_gym.kernels.cache import describe, digest, fields_of, names_in, sources
from fbg_gym.kernels.jit import Compiled
from fbg_gym.kernels.numpy_overloads import GENERATOR
from fbg_gym.kernels.routines import Routine
from fbg_gym.kernels.structs import MEMBERS, Method, Struct, Widen

_ENTRIES: dict[tuple[Any, ...], Any] = {}


class _Node(NamedTuple):
    """An object, the root or one inside it, as its struct will hold it."""

    path: str
    cls: type
    fields: dict[str, Any]  # A type, or a node.
    found: dict[str, methods.Found]
    refused: dict[str, str]
    assigned: set[str]


class Program:
    """The compiled form of all objects whose attributes are of the same types as those of ``root``.

    Args:
        root: The object.
        entered: The methods that will be called from outside it.
        checked: Check indices and allow new arrays. Without it, methods are as kernels are.
        twins: The record that stands for each of some classes.

    Attributes:
        checked: As given.
        names: Every attribute that its code may name, of any object.
        methods: Each class whose methods may be reached, with those methods.
    """

    def __init__(
        self, root: Any, entered: Iterable[str], checked: bool, twins: Mapping[type, Any]
    ) -> None:
        self.checked, self._twins = checked, twins
        self._nodes: list[_Node] = []
        self._plain: list[str] = []  # The paths of the values that have a fingerprint,
        self._other: list[str] = ["__class__"]  # and of those known by their class.
        self.names: set[str] = set()
        self._root = self._node(root, "", set(entered), set(), {})
        self.methods = [(node.cls, node.found) for node in self._nodes]
        self._values = _getter(self._plain)
        self._classes = _getter(self._other)
        self._types = compute_fingerprint(self._values(root)), self._classes(root)
        functions = [found.function for node in self._nodes for found in node.found.values()]
        self._frozen = [each for f in functions if checked for each in _frozen_by(f)]
        present = set(dir(root))
        # A Python hook may yet set one of these, and the object then needs another program.
        self._absent = {name for name in self.names if checked and name not in present}
        self._unset: dict[str, Any] = {}
        self._entries: dict[Any, Callable[..., Any]] = {}

    def fits(self, root: Any) -> bool:
        """Whether ``root`` has the types, and its code the constants, that this was made for."""
        try:
            if (compute_fingerprint(self._values(root)), self._classes(root)) != self._types:
                return False
        except (AttributeError, NotImplementedError):
            return False
        return all(still() for still in self._frozen) and self._absent.isdisjoint(vars(root))

    def call(self, function: Any, root: Any, *arguments: Any, kinds: Any = None) -> Any:
        """Run ``function(root, *arguments)`` compiled, on a ``root`` that fits.

        The arguments must have the same types in every call: ``kinds``, if that is given.
        """
        if function not in self._entries:
            with global_compiler_lock:
                kinds = tuple(map(numba.typeof, arguments)) if kinds is None else kinds
                self._entries[function] = self._compile(function, kinds)
        for name, value in self._unset.items():
            vars(root).setdefault(name, value)
        return self._entries[function](root, *arguments)

    def _compile(self, function: Any, kinds: tuple[Any, ...]) -> Callable[..., Any]:
        while True:
            structs: dict[str, Struct] = {}
            struct = self._struct(self._root, structs)
            try:
                return _entry(function, (struct, *kinds), cache=not self.checked)
            except Widen as change:
                for node in self._nodes:
                    if structs[node.path] == change.struct:
                        self._widen(node, change.field, change.kind)
            except numba.errors.NumbaError as error:
                if message := methods.short_message(error):
                    raise InputError(message) from None
                raise

    def _widen(self, node: _Node, name: str, kind: Any) -> None:
        if name in node.found:
            raise InputError(
                f"Compiled code cannot assign {node.cls.__name__}.{name}, which is a property or a "
                "method. Assign the attribute behind it."
            )
        if name not in node.fields:
            if node is not self._root or name in node.refused:
                raise InputError(f"{node.cls.__name__} must set {name} to a number or an array.")
            self._unset[name] = None
            self._absent.add(name)
        if name in self._unset:
            self._unset[name] = _blank(kind)
        node.fields[name] = kind
        node.assigned.add(name)
        self._entries.clear()

    def _node(
        self, item: Any, path: str, names: set[str], assigned: set[str], seen: dict[int, _Node]
    ) -> _Node:
        cls = type(item)
        found, names = methods.reached(cls, names)
        self.names |= names
        functions = (each for method in found.values() for each in methods.helpers(method.function))
        assigned = assigned | {n for each in functions for n in methods.assigned_in(each.__code__)}
        node = seen[id(item)] = _Node(path, cls, {}, found, {}, set())
        self._nodes.append(node)
        frozen = dataclasses.is_dataclass(item) and item.__dataclass_params__.frozen  # type: ignore
        for name in sorted(names - found.keys()):
            if name.startswith("__") or not (name in vars(item) or hasattr(cls, name)):
                continue
            value, place = getattr(item, name), f"{path}{name}"
            if (kind := self._kind(value, place)) is not None:
                node.fields[name] = kind
                if name in assigned and not frozen and _assignable(kind):
                    node.assigned.add(name)
            elif _is_helper(value) and not (id(value) in seen and _changes(seen[id(value)])):
                self._other.append(f"{place}.__class__")
                node.fields[name] = self._node(value, f"{place}.", names, assigned, seen)
            else:
                self._other.append(f"{place}.__class__")
                node.refused[name] = _refusal(place, value)
        return node

    def _kind(self, value: Any, place: str) -> Any:
        """The type of a value that has no attributes of its own to compile, or None."""
        special = {np.random.Generator: GENERATOR, str: types.unicode_type, **self._twins}
        if type(value) in special:
            self._other.append(f"{place}.__class__")
            return special[type(value)]
        if not _is_plain(value):
            return None
        self._plain.append(place)
        return numba.typeof(value)

    def _struct(self, node: _Node, structs: dict[str, Struct]) -> Struct:
        owning = self.checked and any(
            isinstance(getattr(each.fields[name], "type", each.fields[name]), types.Array)
            for each in self._nodes
            for name in each.assigned
        )
        fields = {
            name: self._struct(field, structs) if isinstance(field, _Node) else field
            for name, field in sorted(node.fields.items())
        }
        assigned = tuple(sorted(n for n in node.assigned if owning or not _is_array(fields[n])))
        texts = [f"{fields}{assigned}{owning}{self.checked}", *map(fields_of, fields.values())]
        for name, (function, _, _) in sorted(node.found.items()):
            texts += [f"{name}{function.__qualname__}", *sources(function, set())]
            if self.checked:  # Its file may have changed since it was read, or may not exist.
                for each in methods.helpers(function):
                    texts += [str(id(each.__code__)), str(each.__defaults__)]
                    texts += map(describe, methods.constants(each).values())
                    texts += [describe(scope[name]) for scope, name in _in_modules(each)]
        struct = Struct(f"{node.cls.__name__}_{digest(texts)}", fields, assigned, owning)
        if struct.name not in MEMBERS:
            routine = methods.CheckedRoutine if self.checked else _unchecked
            compiled = {n: Method(routine(f), form) for n, (f, _, form) in node.found.items()}
            MEMBERS[struct.name] = {**node.refused, **compiled}
        structs[node.path] = struct
        return struct


def _unchecked(function: FunctionType) -> Routine:
    return Routine(function, _nrt=False, forceinline=True)


def _entry(function: Any, kinds: tuple[Any, ...], cache: bool) -> Callable[..., Any]:
    """``function`` for just these types, under its own symbol and in its own cache file."""
    if (function, kinds) not in _ENTRIES:
        copy = FunctionType(function.__code__, function.__globals__)
        copy.__qualname__ += f".{kinds[0].name}"
        # Merged into the code that reads the object, it keeps the fields in registers.
        dispatcher = Compiled(copy, cache, {"_nrt": False, "forceinline": True})
        _ENTRIES[function, kinds] = dispatcher, dispatcher.compile(kinds)
    entry: Callable[..., Any] = _ENTRIES[function, kinds][1]
    return entry


def _getter(paths: list[str]) -> Callable[[Any], Any]:
    return operator.attrgetter(*paths) if paths else lambda root: ()


def _frozen_by(method: FunctionType) -> Iterable[Callable[[], bool]]:
    """For each global of a method, a test that it is as it was, as a notebook may change it."""
    for function in methods.helpers(method):
        if str(function.__module__).partition(".")[0] in ("fbg_gym", "fbg_agents"):
            continue
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name, value in methods.constants(function).items():
            if isinstance(value, ModuleType | type):
                continue
            if name in cells:
                yield _unchanged(functools.partial(getattr, cells[name], "cell_contents"))
            else:
                yield _unchanged(functools.partial(function.__globals__.get, name))
        for scope, name in _in_modules(function):
            yield _unchanged(functools.partial(scope.get, name))


def _in_modules(function: FunctionType) -> Iterable[tuple[dict[str, Any], str]]:
    """The numbers and arrays that it may read from a module, as in ``config.ETA``."""
    for module in methods.constants(function).values():
        if isinstance(module, ModuleType):
            for name in names_in(function.__code__):
                if name in vars(module) and _is_plain(vars(module)[name]):
                    yield vars(module), name


def _unchanged(read: Callable[[], Any]) -> Callable[[], bool]:
    value = read()
    old = value.tobytes() if _is_numbers(value) else None
    return lambda: read() is value and (old is None or old == value.tobytes())


def _is_numbers(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "biuf" and value.dtype != np.float16


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    if type(value) is np.ndarray and value.dtype.names:  # An array of records.
        return all(_is_numbers(value[name]) for name in value.dtype.names)
    number = type(value) in (bool, float) or isinstance(value, np.number | np.bool_)
    return number or value is None or _is_numbers(value) or type(value) is int


def _is_array(kind: Any) -> bool:
    return isinstance(getattr(kind, "type", kind), types.Array)


def _assignable(kind: Any) -> bool:
    return isinstance(kind, types.Number | types.Boolean | types.Array | types.NoneType)


def _is_helper(value: Any) -> bool:
    exotic = list, dict, set, np.ndarray, ModuleType
    return hasattr(value, "__dict__") and not callable(value) and not isinstance(value, exotic)


def _changes(node: _Node) -> bool:
    """Whether two copies of an object could come apart."""
    inner = (field for field in node.fields.values() if isinstance(field, _Node))
    return bool(node.found or node.assigned) or any(map(_changes, inner))


def _refusal(place: str, value: Any) -> str:
    if _is_helper(value):
        return f"self.{place} is held under two names; keep one"
    return f"self.{place} is a {type(value).__name__}; use numbers and NumPy arrays of numbers"


def _blank(kind: Any) -> Any:
    """A value for an attribute that ``reset`` leaves out, until a method first assigns it."""
    if isinstance(kind, types.Array):
        return np.zeros((0,) * kind.ndim, str(kind.dtype))
    return None if isinstance(kind, types.Optional | types.NoneType) else kind.cast_python_value(0)
