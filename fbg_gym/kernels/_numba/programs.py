"""Compiles the methods of a Python object, for the types that its attributes have."""

import contextlib
import dataclasses
import operator
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numba
import numpy as np
from numba import types
from numba._dispatcher import compute_fingerprint
from numba.core.compiler_lock import global_compiler_lock

from fbg_gym.kernels._numba import failures, methods
from fbg_gym.kernels._numba.checked import CheckedRoutine
from fbg_gym.kernels._numba.dispatcher import Compiled
from fbg_gym.kernels._numba.fingerprints import (
    NOT_CACHEABLE,
    Snapshot,
    describe,
    digest,
    fingerprint,
    is_ours,
    reachable,
)
from fbg_gym.kernels._numba.numpy_overloads import GENERATOR
from fbg_gym.kernels._numba.object_types import Struct, Widen, is_array, is_assignable
from fbg_gym.kernels._numba.routines import Routine
from fbg_gym.kernels._numba.structs import MEMBERS, Method
from fbg_gym.kernels.errors import CompileError

Built = TypeVar("Built")

_ENTRIES: dict[tuple[Any, ...], tuple[Compiled, Callable[..., Any]]] = {}
"""For a function and its argument types, the entry point and the dispatcher that keeps it alive."""


class _Node(NamedTuple):
    """The root object or one inside it, as its struct will hold it.

    Attributes:
        path: Its place in the root, such as ``"bounds."``.
        fields: For each attribute that compiles, its type or its node.
        refused: For each that does not, the reason.
        assigned: The fields that compiled code may assign.
    """

    path: str
    cls: type
    fields: dict[str, Any]
    found: dict[str, methods.Found]
    refused: dict[str, str]
    assigned: set[str]


class Program:
    """The compiled form of all objects whose attributes are of the same types as those of ``root``.

    Args:
        root: The object.
        entered: The methods that will be called from outside it, with their arguments' types.
        checked: Check indices and allow new arrays. Without it, methods are as kernels are.
        records: The type of the record that stands for each of some classes.

    Attributes:
        checked: As given.
        names: Every attribute that its code may name, of any object.
        methods: Each class whose methods may be reached, with those methods. The root is first.
        has_user_code: Whether any of these methods comes from outside our packages.
    """

    def __init__(
        self,
        root: Any,
        entered: Mapping[str, tuple[Any, ...]],
        checked: bool,
        records: Mapping[type, Any],
    ) -> None:
        self.checked = checked
        self.names: set[str] = set()
        self._entered = entered
        self._records = records
        self._nodes: list[_Node] = []
        self._field_paths: list[str] = []  # Of all values that compiled code can read.
        self._value_paths: list[str] = []  # Of the attributes whose types numba can tell.
        self._class_paths = ["__class__"]  # Of the classes of the other attributes.
        self._root = self._node(root, "", set(entered), set(), {})
        self._values = _getter(self._value_paths)
        self._classes = _getter(self._class_paths)
        self._types = compute_fingerprint(self._values(root)), self._classes(root)
        self.methods = [(node.cls, node.found) for node in self._nodes]
        functions = (found.original for node in self._nodes for found in node.found.values())
        self.has_user_code = not all(map(is_ours, functions))
        self._code = Snapshot(each for pair in self.methods for each in methods.editable(*pair))
        # A Python hook may yet set one of these, and the object then needs another program.
        self._absent = self.names - set(dir(root)) if checked else set()
        self._placeholders: dict[str, Any] = {}
        self._entries: dict[Any, Callable[..., Any]] = {}
        self._failed = False

    def fits(self, root: Any) -> bool:
        """Whether ``root`` has the types that this was made for."""
        try:
            if (compute_fingerprint(self._values(root)), self._classes(root)) != self._types:
                return False
        except (AttributeError, NotImplementedError):
            return False
        return self._absent.isdisjoint(vars(root))

    def values_in(self, root: Any) -> Any:
        """All that compiled code can read of a ``root`` that fits, class attributes included."""
        return _getter(self._field_paths)(root)

    def is_current(self) -> bool:
        """Whether its methods, and the constants that they read, are as when it was made."""
        return not self._failed and self._code.is_current()

    def call(self, function: Any, root: Any, *arguments: Any, kinds: Any = None) -> Any:
        """Run ``function(root, *arguments)`` compiled, on a ``root`` that fits.

        The arguments must have the same types in every call: ``kinds``, if that is given.

        Raises:
            CompileError: A method cannot be compiled.
        """
        entry = self._entries.get(function)
        if entry is None:
            kinds = tuple(map(numba.typeof, arguments)) if kinds is None else kinds
            entry = self.compiled(
                lambda struct: entry_point(function, (struct, *kinds), self.is_cacheable())
            )
            self._entries[function] = entry
        self.prepare(root)
        return entry(root, *arguments)

    def prepare(self, root: Any) -> None:
        """Give ``root`` a placeholder for each attribute that a method assigns, and it lacks."""
        if self._placeholders:
            for name, value in list(self._placeholders.items()):  # Another thread may add one.
                vars(root).setdefault(name, value)

    def compiled(self, build: Callable[[Struct], Built]) -> Built:
        """What ``build`` compiles for the root's type. It starts again whenever a field widens.

        Raises:
            CompileError: A method cannot be compiled.
        """
        with global_compiler_lock:
            while True:
                structs: dict[str, Struct] = {}
                struct = self._struct(self._root, structs)
                try:
                    return self._build(build, struct)
                except Widen as change:
                    for node in self._nodes:
                        if structs[node.path] == change.struct:
                            self._widen(node, change.field, change.kind)

    def is_cacheable(self) -> bool:
        """Whether its machine code may be kept on disk."""
        if self.checked:
            return False
        functions = (found.function for node in self._nodes for found in node.found.values())
        return NOT_CACHEABLE not in fingerprint(functions)

    def _build(self, build: Callable[[Struct], Built], struct: Struct) -> Built:
        failures.clear()
        try:
            return build(struct)
        except Exception as error:
            message = failures.innermost()
            self._find_assignments(struct)
            self._failed = True  # The user may add a missing method, which no snapshot shows.
            if message is None:
                name = self._root.cls.__name__
                raise CompileError(f"{name} cannot be compiled: {error}") from error
            raise CompileError(message) from None

    def _find_assignments(self, struct: Struct) -> None:
        """Type every entered method: one may assign what another reads, and so raise ``Widen``."""
        for name, kinds in self._entered.items():
            method = MEMBERS[struct.name].get(name)
            if isinstance(method, Method):
                with contextlib.suppress(Exception):
                    method.routine.part((struct, *kinds))

    def _widen(self, node: _Node, name: str, kind: Any) -> None:
        owner = node.cls.__name__
        if name in node.found:
            raise CompileError(
                f"Compiled code cannot assign {owner}.{name}, which is a property or a method. "
                "Assign the attribute behind it."
            )
        if name not in node.fields:
            # A placeholder would make hasattr true from the start.
            is_asked_for = not self.names.isdisjoint({"hasattr", "getattr"})
            if node is not self._root or name in node.refused or is_asked_for:
                raise CompileError(
                    f"{owner} must give {name} a first value before it plays: a number, an array "
                    "or None."
                )
            self._absent.add(name)
        if name not in node.fields or (node is self._root and name in self._placeholders):
            self._placeholders[name] = _placeholder(kind)
        node.fields[name] = kind
        node.assigned.add(name)
        self._entries.clear()

    def _node(
        self, item: Any, path: str, names: set[str], assigned: set[str], seen: dict[int, _Node]
    ) -> _Node:
        cls = type(item)
        found, names = methods.reached(cls, names)
        self.names |= names
        for function in reachable(method.function for method in found.values()):
            assigned = assigned.union(methods.assigned_in(function.__code__))
        node = seen[id(item)] = _Node(path, cls, {}, found, {}, set())
        self._nodes.append(node)
        frozen = dataclasses.is_dataclass(item) and item.__dataclass_params__.frozen  # type: ignore
        for name in sorted(names - found.keys()):
            if name.startswith("__") or not (name in vars(item) or hasattr(cls, name)):
                continue
            value = getattr(item, name)
            place = f"{path}{name}"
            if (kind := self._kind(value, place)) is not None:
                node.fields[name] = kind
                self._field_paths.append(place)
                if name in assigned and not frozen and is_assignable(kind):
                    node.assigned.add(name)
                continue
            self._class_paths.append(f"{place}.__class__")
            if _is_object(value) and not (id(value) in seen and _is_mutable(seen[id(value)])):
                node.fields[name] = self._node(value, f"{place}.", names, assigned, seen)
            else:
                node.refused[name] = _refusal(place, value)
        return node

    def _kind(self, value: Any, place: str) -> Any:
        """The type of a value that has no attributes of its own to compile, or None."""
        special = {np.random.Generator: GENERATOR, str: types.unicode_type, **self._records}
        if type(value) in special:
            self._class_paths.append(f"{place}.__class__")
            return special[type(value)]
        if not _is_plain(value):
            return None
        self._value_paths.append(place)
        return numba.typeof(value)

    def _struct(self, node: _Node, structs: dict[str, Struct]) -> Struct:
        """The type of ``node``. Its name is a digest of its fields and of its methods' code."""
        owning = self.checked and any(
            is_array(each.fields[name]) for each in self._nodes for name in each.assigned
        )
        fields = {
            name: self._struct(field, structs) if isinstance(field, _Node) else field
            for name, field in sorted(node.fields.items())
        }
        assigned = tuple(sorted(n for n in node.assigned if owning or not is_array(fields[n])))
        found = sorted(node.found.items())
        functions = [method.function for _, method in found]
        texts = [describe((list(fields.items()), assigned, owning, self.checked))]
        texts += [f"{name} {each.form} {each.function.__qualname__}" for name, each in found]
        texts += [text for text in fingerprint(functions) if text != NOT_CACHEABLE]
        if self.checked:  # Its errors name lines and attributes.
            codes = (function.__code__ for function in reachable(functions))
            texts += [f"{code.co_filename}{list(code.co_lines())}" for code in codes]
            texts += node.refused.values()
        struct = Struct(f"{node.cls.__name__}_{digest(texts)}", fields, assigned, owning)
        if struct.name not in MEMBERS:
            routine = CheckedRoutine if self.checked else _unchecked
            compiled = {name: Method(routine(each.function), each.form) for name, each in found}
            MEMBERS[struct.name] = {**node.refused, **compiled}
        structs[node.path] = struct
        return struct


def _unchecked(function: FunctionType) -> Routine:
    return Routine(function, _nrt=False, forceinline=True)


def entry_point(function: Any, kinds: tuple[Any, ...], cache: bool) -> Callable[..., Any]:
    """``function`` for just these types, under its own symbol and in its own cache file."""
    if (function, kinds) not in _ENTRIES:
        copy = FunctionType(function.__code__, function.__globals__)
        copy.__qualname__ += f".{kinds[0].name}"
        # Merged into the code that reads the object, it keeps the fields in registers.
        dispatcher = Compiled(copy, cache, {"_nrt": False, "forceinline": True})
        _ENTRIES[function, kinds] = dispatcher, dispatcher.compile(kinds)
    return _ENTRIES[function, kinds][1]


def _getter(paths: list[str]) -> Callable[[Any], Any]:
    return operator.attrgetter(*paths) if paths else lambda root: ()


def _is_numeric_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "biuf" and value.dtype != np.float16


def _is_plain(value: Any) -> bool:
    """Whether it is None, a number, an array of numbers, or a tuple of these."""
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    if type(value) is np.ndarray and value.dtype.names:  # An array of records.
        return all(_is_numeric_array(value[name]) for name in value.dtype.names)
    is_number = type(value) in (bool, int, float) or isinstance(value, np.number | np.bool_)
    return is_number or value is None or _is_numeric_array(value)


def _is_object(value: Any) -> bool:
    """Whether it is an ordinary object, whose attributes and methods may compile."""
    exotic = list, dict, set, np.ndarray, ModuleType
    return hasattr(value, "__dict__") and not callable(value) and not isinstance(value, exotic)


def _is_mutable(node: _Node) -> bool:
    """Whether compiled code may change it. If so, one struct alone may stand for it."""
    inner = (field for field in node.fields.values() if isinstance(field, _Node))
    return bool(node.found or node.assigned) or any(map(_is_mutable, inner))


def _refusal(place: str, value: Any) -> str:
    if _is_object(value):
        return f"self.{place} is held under two names; keep one"
    return f"self.{place} is a {type(value).__name__}; use numbers and NumPy arrays of numbers"


def _placeholder(kind: Any) -> Any:
    """A value for an attribute that ``reset`` leaves out, until a method first assigns it."""
    if isinstance(kind, types.Array):
        return np.zeros((0,) * kind.ndim, str(kind.dtype))
    return None if isinstance(kind, types.Optional | types.NoneType) else kind.cast_python_value(0)
